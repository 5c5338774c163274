//! The SQL condition that selects a batch of users by name.

use cordon_core::Name;

use crate::db::Sql;

/// A longer list gets no bounds, which take two parameters for each name.
const MAX_BOUNDED_NAME_COUNT: usize = 256;

/// Returns `column IN names`, with bounds that keep an index scan between the first name and the last.
///
/// If PostgreSQL expects few rows, it applies `IN` as a filter, so each batch would scan its whole channel or tenant.
/// It always uses a range as an index condition. The database computes the bounds, because they follow its collation.
pub(super) fn build_name_condition(column: &'static str, names: &[Name]) -> Sql {
    let condition = sql!(column).append(sql!("IN ?", names));
    if !(1..=MAX_BOUNDED_NAME_COUNT).contains(&names.len()) {
        return condition;
    }
    // Padding to a power of two limits the number of distinct prepared statements.
    let build_rows = || names.iter().cycle().take(names.len().next_power_of_two()).map(|name| values![name]);
    condition
        .append(sql!("AND"))
        .append(sql!(column))
        .append(sql!("BETWEEN (SELECT MIN(column1) FROM ("))
        .append_values(build_rows())
        .append(sql!(") AS batch) AND (SELECT MAX(column1) FROM ("))
        .append_values(build_rows())
        .append(sql!(") AS batch)"))
}
