//! Passwords that are identified only by their position in a command line or a call.

use std::ops::Range;

use super::token::read_token_at;
use crate::text::str_ext::StrExt;
use crate::values::vocabulary::COMMON_WORDS;
use crate::values::word_set::WordSet;
use crate::values::words::is_digits;

const MAX_COMMAND_BYTES: usize = 240;

pub(crate) enum ArgumentSyntax {
    /// `-psecret`. After a space, the next word is not the password.
    Attached,
    Password,
    /// `user:secret`, or Samba's `user%secret`.
    UserAndPassword,
}

pub(crate) struct PasswordFlag {
    pub name: &'static str,
    pub programs: WordSet,
    pub argument: ArgumentSyntax,
}

const fn define_flag(name: &'static str, argument: ArgumentSyntax, programs: &'static str) -> PasswordFlag {
    PasswordFlag { name, programs: WordSet::new(programs), argument }
}

pub(crate) static PASSWORD_FLAGS: [PasswordFlag; 11] = [
    define_flag("-p", ArgumentSyntax::Attached, "mysql mysqldump mysqladmin mysqlimport mysqlsh mariadb z unrar rar"),
    define_flag(
        "-p",
        ArgumentSyntax::Password,
        "sshpass login twine mongo mongosh mongodump mongorestore cqlsh rabbitmqadmin xfreerdp rdesktop cypher htpasswd",
    ),
    define_flag("-P", ArgumentSyntax::Password, "sqlcmd bcp osql isql tsql ipmitool zip unzip mosquitto keygen"),
    define_flag("-a", ArgumentSyntax::Password, "redis valkey keydb"),
    define_flag("-A", ArgumentSyntax::Password, "snmpwalk snmpget"),
    define_flag("-w", ArgumentSyntax::Password, "ldapsearch ldapadd ldapmodify ldapwhoami ldappasswd security"),
    define_flag("-k", ArgumentSyntax::Password, "openssl"),
    define_flag("-u", ArgumentSyntax::UserAndPassword, "curl lftp"),
    define_flag("-U", ArgumentSyntax::UserAndPassword, "curl smbclient rpcclient"),
    define_flag("--user", ArgumentSyntax::UserAndPassword, "curl etcdctl"),
    define_flag("--auth", ArgumentSyntax::UserAndPassword, "http https xh"),
];

pub(crate) fn match_flag_password(text: &str, start: usize) -> Option<Range<usize>> {
    if text.byte_before(start, 1) != b' ' {
        return None;
    }
    let before = text.window_before(start, MAX_COMMAND_BYTES);
    let is_continued = |offset: usize| before.window_before(offset, 2).contains('\\');
    let command = before
        .rmatch_indices('\n')
        .find(|(offset, _)| !is_continued(*offset))
        .map_or(before, |(offset, _)| before.slice_from(offset));
    let is_applicable = |flag: &&PasswordFlag| {
        text.slice_from(start).starts_with(flag.name) && flag.programs.matches_any_word_in(command)
    };
    PASSWORD_FLAGS.iter().filter(is_applicable).find_map(|flag| {
        let flag_end = start + flag.name.len();
        let value_start = text.find_run_end(flag_end, 2, |byte| byte == b' ' || byte == b'=');
        match flag.argument {
            ArgumentSyntax::Attached if value_start > flag_end => None,
            ArgumentSyntax::Attached | ArgumentSyntax::Password => {
                match_password_argument(text, value_start).filter(|span| !is_port(text.slice(span.clone())))
            }
            ArgumentSyntax::UserAndPassword => {
                let separator = text.find_run_end(value_start, 80, |byte| byte > b' ' && byte != b':' && byte != b'%');
                b":%".contains(&text.byte_at(separator)).then(|| match_password_argument(text, separator + 1)).flatten()
            }
        }
    })
}

fn is_port(argument: &str) -> bool {
    argument.split(':').all(|number| is_digits(number) && number.len() <= 5)
}

/// Matches a password at `start`, ignoring the text before it.
fn match_password_argument(text: &str, start: usize) -> Option<Range<usize>> {
    let token = read_token_at(text.slice_from(start), 0)?;
    let is_password = token.is_literal() && !COMMON_WORDS.contains(token.text) && !token.text.starts_with('-');
    is_password.then(|| start + token.span.start..start + token.span.end)
}

/// Matches the password in a `.pgpass` line, a pipe into `chpasswd` or `sudo`, or a call that takes a user and a
/// password.
pub(crate) fn match_login_line_password(text: &str, marker: Range<usize>) -> Option<Range<usize>> {
    match text.byte_before(marker.end, 1) {
        b':' => {
            let find_field_end = |offset: usize| {
                Some(text.find_run_end(offset, 64, |byte| byte > b' ' && byte != b':'))
                    .filter(|end| text.byte_at(*end) == b':')
            };
            match_password_argument(text, find_field_end(find_field_end(marker.end)? + 1)? + 1)
        }
        b'(' => {
            let comma = text.find_run_end(marker.end, 80, |byte| !b",)\n".contains(&byte));
            let second_argument = text.find_run_end(comma + 1, 2, |byte| byte == b' ');
            (text.byte_at(comma) == b',' && b"\"'".contains(&text.byte_at(second_argument)))
                .then(|| match_password_argument(text, second_argument))
                .flatten()
        }
        _ => {
            let pipeline = text.window_before(marker.start, 120);
            let echo_start = pipeline.rfind("echo ")?;
            let is_sudo = text.matches_at(marker.start, "sudo");
            let password_offset = if is_sudo {
                pipeline.trim_end().ends_with('|').then_some("echo ".len())?
            } else {
                pipeline.slice_from(echo_start).find(':')? + 1
            };
            match_password_argument(text, marker.start - pipeline.len() + echo_start + password_offset)
        }
    }
}
