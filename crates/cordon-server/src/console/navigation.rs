//! The main navigation.

use cordon_core::Role;

use super::{
    paths::{ENTRIES_PATH, INBOX_PATH, MEMORIES_PATH, PUBLICATIONS_PATH},
    request::ConsoleRequest,
};

/// An entry of the main navigation.
pub(super) struct NavigationSection {
    pub label: &'static str,
    /// The path that it links to, followed by the other path prefixes for which it is the current section.
    paths: &'static [&'static str],
    /// The section is listed for users with any of these roles, or for all users if this is empty.
    roles: &'static [Role],
    /// The `d` attribute of a stroked SVG path in a 24 by 24 view box.
    pub icon: &'static str,
}

const SECTIONS: &[NavigationSection] = &[
    NavigationSection {
        label: "Inbox",
        paths: &[INBOX_PATH, "/console/requests", PUBLICATIONS_PATH],
        roles: &[],
        icon: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
    },
    NavigationSection {
        label: "My memory",
        paths: &[MEMORIES_PATH],
        roles: &[],
        icon: "M6 3h9l4 4v14H6zM9.5 12h6M9.5 16h6",
    },
    NavigationSection {
        label: "See as",
        paths: &["/console/see-as"],
        roles: &[],
        icon: "M2.5 12S6 5.5 12 5.5 21.5 12 21.5 12 18 18.5 12 18.5 2.5 12 2.5 12zM12 9.2a2.8 2.8 0 1 0 0 5.6 2.8 2.8 0 0 0 0-5.6",
    },
    NavigationSection {
        label: "Connections",
        paths: &["/console/connections"],
        roles: &[],
        icon: "M9 3v5M15 3v5M6.5 8h11v4a5.5 5.5 0 0 1-11 0zM12 17.5V21",
    },
    NavigationSection {
        label: "Audit",
        paths: &["/console/audit"],
        roles: &[],
        icon: "M12 3.5a8.5 8.5 0 1 0 0 17 8.5 8.5 0 0 0 0-17M12 7.5V12l3 2",
    },
    NavigationSection {
        label: "Tokens",
        paths: &["/console/tokens"],
        roles: &[],
        icon: "M8 12a4 4 0 1 0 0 8 4 4 0 0 0 0-8M11 13l9-9M16.5 7.5l3 3",
    },
    NavigationSection {
        label: "Entries",
        paths: &[ENTRIES_PATH],
        roles: &[Role::Admin, Role::Investigator],
        icon: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
    },
    NavigationSection {
        label: "Admin",
        paths: &["/console/admin"],
        roles: &[Role::Admin],
        icon: "M4 8h8M17 8h3M4 16h3M12 16h8M14.5 5.5v5M9.5 13.5v5",
    },
];

pub(super) struct NavigationLink {
    pub section: &'static NavigationSection,
    pub path: &'static str,
    pub is_current: bool,
}

/// Returns a link to each section that is listed for the user of `request`.
pub(super) fn build_navigation_links(request: &ConsoleRequest) -> Vec<NavigationLink> {
    let mut links = Vec::new();
    for section in SECTIONS {
        if !section.roles.is_empty() && !section.roles.iter().any(|role| request.has_role(*role)) {
            continue;
        }
        // `INBOX_PATH` is a prefix of every console path, so it must match exactly.
        let is_current = section
            .paths
            .iter()
            .any(|&path| if path == INBOX_PATH { request.path == path } else { request.path.starts_with(path) });
        links.push(NavigationLink { section, path: section.paths.first().unwrap_or(&INBOX_PATH), is_current });
    }
    links
}
