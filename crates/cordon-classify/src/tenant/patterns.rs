//! A tenant's regular expressions, compiled into one automaton.

use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::{Input, MatchKind, PatternID, PatternSet, meta};
use regex_syntax::hir::Hir;

use super::alphabet::{Alphabet, AlphabetBuilder};
use super::error::RuleError;

const MAX_COMPILED_BYTES: usize = 16 << 20;
const LAZY_DFA_CACHE_BYTES: usize = 4 << 20;

pub(super) struct CompiledPatterns {
    regex: meta::Regex,
    alphabet: Alphabet,
}

impl CompiledPatterns {
    pub fn compile(patterns: &[String]) -> Result<Self, RuleError> {
        // Each pattern is parsed twice, because an unreduced syntax tree takes 6 KB for each `\w`.
        let mut builder = AlphabetBuilder::default();
        // `\b` depends on whether a character is in `\w`.
        builder.add_pattern(&parse_pattern(0, r"\w")?);
        for (index, pattern) in patterns.iter().enumerate() {
            builder.add_pattern(&parse_pattern(index, pattern)?);
        }
        let alphabet = builder.build();
        let mut reduced = Vec::new();
        for (index, pattern) in patterns.iter().enumerate() {
            reduced.push(alphabet.reduce_pattern(&parse_pattern(index, pattern)?));
        }
        let config = meta::Config::new()
            .match_kind(MatchKind::All)
            .which_captures(WhichCaptures::None)
            .nfa_size_limit(Some(MAX_COMPILED_BYTES))
            .hybrid_cache_capacity(LAZY_DFA_CACHE_BYTES);
        let regex = meta::Builder::new().configure(config).build_many_from_hir(&reduced).map_err(|_| {
            let reason = format!("makes the list compile to more than the limit of {MAX_COMPILED_BYTES} bytes");
            RuleError::new("patterns", find_index_past_size_limit(&reduced), reason)
        })?;
        let compiled = Self { regex, alphabet };
        if let Some(id) = compiled.find_matching("").first() {
            let reason = "matches empty text, so it would withhold everything";
            return Err(RuleError::new("patterns", id.as_usize(), reason));
        }
        Ok(compiled)
    }

    /// Returns the sorted ids of the patterns that match `text`, in linear time.
    pub fn find_matching(&self, text: &str) -> Vec<PatternID> {
        let text = self.alphabet.reduce_text(text);
        if !self.regex.is_match(text.as_ref()) {
            return Vec::new();
        }
        let mut matching = PatternSet::new(self.regex.pattern_len());
        self.regex.which_overlapping_matches(&Input::new(text.as_ref()), &mut matching);
        matching.iter().collect()
    }

    /// Includes the lazy DFA's cache of one thread.
    pub fn estimate_size_bytes(&self) -> usize {
        let compiled_bytes = self.regex.memory_usage();
        compiled_bytes + compiled_bytes.saturating_mul(4).min(LAZY_DFA_CACHE_BYTES)
    }
}

fn parse_pattern(index: usize, pattern: &str) -> Result<Hir, RuleError> {
    regex_syntax::parse(pattern).map_err(|_| {
        let reason = "is not a valid regular expression (look-around and backreferences are not supported)";
        RuleError::new("patterns", index, reason)
    })
}

/// Returns the index at which the compiled sizes of `patterns` sum to more than the limit, or else the last index.
fn find_index_past_size_limit(patterns: &[Hir]) -> usize {
    let mut compiler = thompson::Compiler::new();
    compiler.configure(thompson::Config::new().nfa_size_limit(Some(MAX_COMPILED_BYTES)));
    let mut total_bytes = 0_usize;
    let is_past_limit = |pattern: &Hir| {
        let size_bytes = compiler.build_from_hir(pattern).map_or(usize::MAX, |nfa| nfa.memory_usage());
        total_bytes = total_bytes.saturating_add(size_bytes);
        total_bytes > MAX_COMPILED_BYTES
    };
    patterns.iter().position(is_past_limit).unwrap_or(patterns.len().saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    const ATOMS: [&str; 18] = [
        r"\w",
        r"\W",
        r"\d",
        r"\s",
        ".",
        "a",
        "é",
        "語",
        "(?i:k)",
        "(?i:É)",
        "[^é]",
        "[а-я]",
        r"\p{Greek}",
        r"\b\S",
        r"\B.",
        r"(é|\d)+",
        r"^\w",
        r"(?-u:\w)",
    ];

    fn arbitrary_pattern() -> impl Strategy<Value = String> {
        prop::collection::vec(select(ATOMS.to_vec()), 1..4).prop_map(|atoms| atoms.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn reduced_patterns_match_as_unreduced_ones_do(
            patterns in prop::collection::vec(arbitrary_pattern(), 1..5),
            texts in prop::collection::vec(prop_oneof!["[aké É語文яЖβ٣7\u{212A}\u{A0}\n🙂-]{0,6}", "(?s).{0,6}"], 30),
        ) {
            let compiled = CompiledPatterns::compile(&patterns).unwrap();
            let expected = regex::RegexSet::new(&patterns).unwrap();
            for text in texts {
                let matching: Vec<usize> = compiled.find_matching(&text).iter().map(PatternID::as_usize).collect();
                prop_assert_eq!(matching, Vec::from_iter(expected.matches(&text)), "{:?}", text);
            }
        }
    }
}
