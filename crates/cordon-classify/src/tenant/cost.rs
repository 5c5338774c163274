//! Bounds the work of compiling a tenant's lists, which their sizes in bytes do not.

use std::convert::Infallible;

use regex_syntax::ast::{self, Ast, ClassSetItem, Flag};

use super::error::RuleError;
use crate::text::fold::fold_for_terms;

/// Unicode folding can make a term 11 times as long.
const MAX_FOLDED_TERM_BYTES: usize = 512 << 10;
const MAX_CLASS_COST: usize = 5000;
/// Case folding visits each character of a class. These are the costs for `\w`, and for up to all of Unicode.
const FOLDED_CLASS_COST: usize = 4;
const FOLDED_WIDE_CLASS_COST: usize = 25;
const MAX_NARROW_RANGE_CHARS: u32 = 1 << 15;

/// Rejects terms that would take too much memory to compile.
pub fn check_term_cost(terms: &[String]) -> Result<(), RuleError> {
    let mut total_bytes = 0;
    for (index, term) in terms.iter().enumerate() {
        total_bytes += fold_for_terms(term).text.len();
        if total_bytes > MAX_FOLDED_TERM_BYTES {
            let reason = format!(
                "makes the list {total_bytes} bytes after Unicode normalisation, and the limit is {MAX_FOLDED_TERM_BYTES}"
            );
            return Err(RuleError::new("terms", index, reason));
        }
    }
    Ok(())
}

/// Rejects patterns whose Unicode classes would take too long to compile. Syntax errors are left to the compilation.
pub fn check_pattern_cost(patterns: &[String]) -> Result<(), RuleError> {
    let mut total_cost = 0;
    for (index, pattern) in patterns.iter().enumerate() {
        let Ok(syntax_tree) = ast::parse::Parser::new().parse(pattern) else { continue };
        let Ok(cost) = ast::visit(&syntax_tree, ClassCostVisitor::default());
        total_cost += cost;
        if total_cost > MAX_CLASS_COST {
            let reason = format!(
                "makes the list's count of Unicode classes {total_cost}, and the limit is {MAX_CLASS_COST}. \
                 With `(?i)`, a class counts up to {FOLDED_WIDE_CLASS_COST} times"
            );
            return Err(RuleError::new("patterns", index, reason));
        }
    }
    Ok(())
}

#[derive(Default)]
struct ClassCostVisitor {
    is_case_insensitive: bool,
    cost: usize,
}

impl ClassCostVisitor {
    fn add_class(&mut self, plain_cost: usize, folded_cost: usize) {
        self.cost += if self.is_case_insensitive { folded_cost } else { plain_cost };
    }
}

impl ast::Visitor for ClassCostVisitor {
    type Output = usize;
    type Err = Infallible;

    fn finish(self) -> Result<usize, Infallible> {
        Ok(self.cost)
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), Infallible> {
        let enables_folding = |flags: &ast::Flags| flags.flag_state(Flag::CaseInsensitive) == Some(true);
        match node {
            Ast::Flags(set) => self.is_case_insensitive |= enables_folding(&set.flags),
            Ast::Group(group) => self.is_case_insensitive |= group.flags().is_some_and(enables_folding),
            Ast::ClassPerl(_) => self.add_class(1, 1),
            Ast::ClassUnicode(_) => self.add_class(1, FOLDED_WIDE_CLASS_COST),
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        match item {
            ClassSetItem::Perl(class) if !class.negated => self.add_class(1, FOLDED_CLASS_COST),
            ClassSetItem::Perl(_) | ClassSetItem::Unicode(_) => self.add_class(1, FOLDED_WIDE_CLASS_COST),
            ClassSetItem::Bracketed(_) => self.add_class(0, FOLDED_WIDE_CLASS_COST),
            ClassSetItem::Ascii(class) if class.negated => self.add_class(0, FOLDED_WIDE_CLASS_COST),
            ClassSetItem::Range(range) => {
                let char_count = u32::from(range.end.c).abs_diff(range.start.c.into());
                let wide_cost = if char_count > MAX_NARROW_RANGE_CHARS { FOLDED_WIDE_CLASS_COST } else { 0 };
                self.add_class(0, wide_cost + usize::from(!range.end.c.is_ascii()));
            }
            _ => {}
        }
        Ok(())
    }
}
