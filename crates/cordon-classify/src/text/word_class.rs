//! The topic-independent word classes of `data/words.txt`.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use strum::EnumString;

const MAX_LISTED_WORD_BYTES: usize = 24;

/// The sections of `data/words.txt`, which describes each.
#[derive(Clone, Copy, EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum WordClass {
    English,
    Foreign,
    Person,
    ForeignPerson,
    Name,
    Common,
    Frequent,
    Article,
    General,
    Technical,
    Pastime,
    Creature,
    Openness,
    Secrecy,
    Money,
    Abbreviation,
    AfterOrdinal,
    Unfinished,
}

/// For each listed word, a bitmask of its classes.
static CLASSES_BY_WORD: LazyLock<FxHashMap<&'static [u8], u32>> = LazyLock::new(|| {
    let mut classes = FxHashMap::default();
    for (heading, line) in parse_sections(include_str!("data/words.txt")) {
        let bit = heading.parse::<WordClass>().map_or(0, |class| 1 << class as u16);
        for word in line.split(' ') {
            *classes.entry(word.as_bytes()).or_default() |= bit;
        }
    }
    classes
});

/// Returns each line of `file` with the `[heading]` above it. Lines that start with `#` are comments.
pub(crate) fn parse_sections(file: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut heading = "";
    file.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).filter_map(move |line| {
        let Some(new_heading) = line.strip_prefix('[') else { return Some((heading, line)) };
        heading = new_heading.trim_end_matches(']');
        None
    })
}

pub(crate) fn is_in_class(word: &str, class: WordClass) -> bool {
    let mut buffer = [0; MAX_LISTED_WORD_BYTES];
    let Some(lower_case) = buffer.get_mut(..word.len()) else { return false };
    lower_case.copy_from_slice(word.as_bytes());
    lower_case.make_ascii_lowercase();
    CLASSES_BY_WORD.get(&*lower_case).is_some_and(|classes| classes & (1 << class as u16) != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_section_heading_is_a_word_class() {
        for (heading, _) in parse_sections(include_str!("data/words.txt")) {
            assert!(heading.parse::<WordClass>().is_ok(), "{heading}");
        }
    }
}
