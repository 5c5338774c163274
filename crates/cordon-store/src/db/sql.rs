//! A statement builder for both databases.
//!
//! SQL text comes only from literals and quoted identifiers. `?` is a placeholder for a value, and `IN ?` for a list of
//! any length.

use std::fmt::Write;

use cordon_core::{Name, Roles, Time};
use sqlx::{AssertSqlSafe, Database, Postgres, Sqlite, query::Query};
use uuid::Uuid;

use crate::Digest;

macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::db::Sql::new($text, values![$($value),*])
    };
}

macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$($crate::db::Value::from($value)),*] };
}

#[derive(Clone)]
pub(crate) struct Sql {
    pub(super) text: String,
    pub(super) values: Vec<Value>,
}

/// A bound parameter. NULL is typed, as PostgreSQL requires.
#[derive(Clone)]
pub(crate) enum Value {
    Bool(Option<bool>),
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
    /// Converted to its stored form by [`Sql::convert_digests`], as are `Digests`.
    Digest(Option<Digest>),
    Id(Option<Uuid>),
    Texts(Vec<String>),
    Digests(Vec<Digest>),
    Ids(Vec<Uuid>),
    /// Stands in a `FROM` clause as a table with the columns `id` and `ordinal`, which ascends in list order.
    IdTable(Vec<Uuid>),
}

type Statement<Db> = Query<'static, Db, <Db as Database>::Arguments>;

impl Sql {
    pub fn new(text: &'static str, values: Vec<Value>) -> Self {
        Self { text: text.to_owned(), values }
    }

    /// A comma-separated list of quoted table or column names, stripped of all but ASCII letters, digits and `_`.
    pub fn from_identifiers(names: &[String]) -> Self {
        let quote = |name: &String| {
            format!(
                "\"{}\"",
                name.replace(|character: char| !character.is_ascii_alphanumeric() && character != '_', "")
            )
        };
        Self { text: names.iter().map(quote).collect::<Vec<_>>().join(", "), values: Vec::new() }
    }

    #[must_use]
    pub fn append(mut self, fragment: Self) -> Self {
        self.text.push(' ');
        self.text += &fragment.text;
        self.values.extend(fragment.values);
        self
    }

    /// Appends `clause`, which has one placeholder, if `value` is `Some`.
    #[must_use]
    pub fn append_optional(self, clause: &'static str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.append(Self::new(clause, vec![value.into()])),
            None => self,
        }
    }

    #[must_use]
    pub fn append_if(self, condition: bool, fragment: Self) -> Self {
        if condition { self.append(fragment) } else { self }
    }

    /// Appends `VALUES (..), (..)`.
    #[must_use]
    pub fn append_values(mut self, rows: impl Iterator<Item = Vec<Value>>) -> Self {
        for (index, row) in rows.enumerate() {
            self.text += if index == 0 { " VALUES (" } else { ", (" };
            self.text += &vec!["?"; row.len()].join(", ");
            self.text.push(')');
            self.values.extend(row);
        }
        self
    }

    pub fn into_postgres_query(self) -> Statement<Postgres> {
        let text = self.render_text(|text, number, value| match value {
            Value::Texts(_) | Value::Digests(_) | Value::Ids(_) => {
                text.truncate(text.len().saturating_sub("IN ".len()));
                write!(text, "= ANY(${number})")
            }
            Value::IdTable(_) => write!(text, "(SELECT * FROM unnest(${number}) WITH ORDINALITY AS ids (id, ordinal))"),
            _ => write!(text, "${number}"),
        });
        self.values.into_iter().fold(sqlx::query(text), |statement, value| match value {
            Value::Bool(value) => statement.bind(value),
            Value::Integer(value) => statement.bind(value),
            Value::Text(value) => statement.bind(value),
            Value::Bytes(value) => statement.bind(value),
            Value::Digest(value) => statement.bind(value.map(Vec::from)),
            Value::Id(value) => statement.bind(value),
            Value::Texts(list) => statement.bind(list),
            Value::Digests(list) => statement.bind(list),
            Value::Ids(list) | Value::IdTable(list) => statement.bind(list),
        })
    }

    /// SQLite has no arrays, so a list is bound as JSON text.
    pub fn into_sqlite_query(self) -> Statement<Sqlite> {
        let text = self.render_text(|text, _, value| match value {
            Value::Texts(_) => text.write_str("(SELECT value FROM json_each(?))"),
            Value::Digests(_) | Value::Ids(_) => text.write_str("(SELECT unhex(value) FROM json_each(?))"),
            Value::IdTable(_) => text.write_str("(SELECT unhex(value) AS id, key AS ordinal FROM json_each(?))"),
            _ => text.write_char('?'),
        });
        self.values.into_iter().fold(sqlx::query(text), |statement, value| match value {
            Value::Bool(value) => statement.bind(value),
            Value::Integer(value) => statement.bind(value),
            Value::Text(value) => statement.bind(value),
            Value::Bytes(value) => statement.bind(value),
            Value::Digest(value) => statement.bind(value.map(Vec::from)),
            Value::Id(value) => statement.bind(value),
            Value::Texts(list) => statement.bind(encode_json_array(list)),
            Value::Digests(list) => statement.bind(encode_json_array(list.iter().map(hex::encode))),
            Value::Ids(list) | Value::IdTable(list) => statement.bind(encode_json_array(list.iter().map(hex::encode))),
        })
    }

    /// `write_placeholder` receives the text so far, the 1-based parameter number and the value.
    fn render_text(
        &self,
        write_placeholder: impl Fn(&mut String, usize, &Value) -> std::fmt::Result,
    ) -> AssertSqlSafe<String> {
        // SQLite would silently bind a missing value as NULL.
        assert_eq!(self.text.matches('?').count(), self.values.len(), "{}", self.text);
        let mut text = String::with_capacity(self.text.len() + 64);
        for (index, segment) in self.text.split('?').enumerate() {
            text += segment;
            if let Some(value) = self.values.get(index) {
                let _ = write_placeholder(&mut text, index + 1, value);
            }
        }
        AssertSqlSafe(text)
    }
}

fn encode_json_array(items: impl IntoIterator<Item = String>) -> String {
    serde_json::Value::from_iter(items).to_string()
}

macro_rules! impl_nullable_values {
    ($($source:ty => $variant:ident($convert:expr);)*) => {$(
        impl From<Option<$source>> for Value {
            fn from(value: Option<$source>) -> Self {
                Self::$variant(value.map($convert))
            }
        }

        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Some(value).into()
            }
        }
    )*};
}

impl_nullable_values! {
    i64 => Integer(|number| number);
    u32 => Integer(i64::from);
    u64 => Integer(|number| i64::try_from(number).unwrap_or(i64::MAX));
    Time => Integer(Time::millis);
    Roles => Integer(|roles| roles.0);
    &str => Text(str::to_owned);
    String => Text(|text| text);
    &Name => Text(Name::to_string);
    Vec<u8> => Bytes(|bytes| bytes);
    Digest => Digest(|digest| digest);
    Uuid => Id(|id| id);
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Bool(Some(value))
    }
}

impl From<&[Uuid]> for Value {
    fn from(ids: &[Uuid]) -> Self {
        Self::Ids(ids.to_vec())
    }
}

impl From<&[Name]> for Value {
    fn from(names: &[Name]) -> Self {
        Self::Texts(names.iter().map(Name::to_string).collect())
    }
}

impl From<&[Digest]> for Value {
    fn from(digests: &[Digest]) -> Self {
        Self::Digests(digests.to_vec())
    }
}
