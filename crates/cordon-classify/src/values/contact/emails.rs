//! Personal e-mail addresses. Role and machine addresses are not masked.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::chars::{is_letter, is_letter_or_digit};
use crate::text::str_ext::StrExt;
use crate::values::patterns::compile_regex;
use crate::values::vocabulary::COMMON_WORDS;
use crate::values::word_set::WordSet;
use crate::values::words::{get_clause_before, is_after_escape, is_digits};

static ROLE_LOCAL_PARTS: WordSet = WordSet::new(
    "git hg svn root admin administrator postmaster hostmaster webmaster abuse security support help helpdesk
    servicedesk info hello contact sales billing accounts invoices orders press media marketing careers jobs
    recruiting hr legal privacy compliance team dev devs ops devops sre oncall on-call alerts alert notifications
    notification notify newsletter news updates bot ci build builds deploy mailer-daemon bounce bounces feedback
    office reception enquiries inquiries service it it-support payroll finance eng engineering all everyone staff
    opensource conduct ubuntu ec2-user postgres user username you yourname your.name your-email your_email name
    email someone somebody test example foo first.last firstname.lastname",
);
static SAMPLE_NAMES: WordSet = WordSet::new(
    "alice bob carol john jane john.doe jane.doe johndoe jdoe me bar baz a b x user1 user2 person customer",
);
static NON_EMAIL_SUFFIXES: WordSet = WordSet::new(
    "internal local localhost localdomain lan svc invalid png jpg jpeg gif svg webp js ts css json yaml yml service
    timer socket skype x tgz txt md html patch lock",
);
static REMOTE_COMMANDS: WordSet = WordSet::new("ssh scp sftp rsync mosh");

static OBFUSCATED_EMAIL_REGEX: LazyLock<Regex> = LazyLock::new(|| {
    let dot = r"(?: ?[(\[{<](?:dot|punkt|punto|point|\.)[)\]}>] ?| (?:dot|punto) |_dot_|\.)";
    let at = r"(?: ?[(\[{<](?:at|@)[)\]}>] ?| (?:at|arroba|@) |_at_|@)";
    compile_regex(&format!(
        r"(?i-u)\b[a-z0-9][\w+-]*(?:(?:{dot}| underscore )[\w+-]+)*{at}[a-z0-9-]+(?:{dot}[a-z0-9-]+)*{dot}[a-z]{{2,8}}\b"
    ))
});

pub(crate) fn match_email_around(text: &str, at_sign: usize) -> Option<Range<usize>> {
    let is_spaced = text.byte_before(at_sign, 1) == b' ' && text.byte_at(at_sign + 1) == b' ';
    if is_spaced && let Some(address) = match_spaced_email(text, at_sign) {
        return Some(address);
    }
    let (local_end, domain_start) = if is_spaced { (at_sign - 1, at_sign + 2) } else { (at_sign, at_sign + 1) };
    let start = text
        .find_char_run_start(local_end, 80, |character| is_letter_or_digit(character) || "._+-'".contains(character));
    let start =
        text.find_run_end(start + usize::from(is_after_escape(text, start + 1)), 8, |byte| b"._+-'".contains(&byte));
    let end = text.find_char_run_end(domain_start, 120, |character| {
        is_letter_or_digit(character) || character == '.' || character == '-'
    });
    let (local_part, domain) =
        (text.slice(start..local_end), text.slice(domain_start..end).trim_end_matches(['.', '-']));
    let end = domain_start + domain.len();
    let (name, top_level_domain) = domain.rsplit_once('.')?;
    let is_address = !local_part.is_empty()
        && !name.is_empty()
        && top_level_domain.len() >= 2
        && top_level_domain.chars().all(is_letter);
    let is_spaced_prose = is_spaced
        && (COMMON_WORDS.contains(local_part)
            || !matches!(top_level_domain, "com" | "org" | "net" | "edu" | "uk" | "de"));
    (is_address
        && !is_spaced_prose
        && is_personal(local_part, domain, top_level_domain)
        && !is_remote_login(text, start..end))
    .then_some(start..end)
}

/// `d a n a @ f e r n h i l l . o r g`
fn match_spaced_email(text: &str, at_sign: usize) -> Option<Range<usize>> {
    let is_single_character = |offset: &usize| {
        let is_isolated = !text.byte_before(*offset, 1).is_ascii_alphanumeric()
            && !text.byte_at(offset.wrapping_add(1)).is_ascii_alphanumeric();
        is_isolated && (text.byte_at(*offset).is_ascii_alphanumeric() || b"._-".contains(&text.byte_at(*offset)))
    };
    let start = (1..64).map(|step| at_sign.wrapping_sub(2 * step)).take_while(is_single_character).last()?;
    let end = (1..64).map(|step| at_sign + 2 * step).take_while(is_single_character).last()? + 1;
    (at_sign - start >= 4 && end - at_sign >= 10 && text.slice(at_sign..end).contains(" . ")).then_some(start..end)
}

fn is_personal(local_part: &str, domain: &str, top_level_domain: &str) -> bool {
    let local_part = local_part.to_lowercase();
    let is_no_reply =
        ["noreply", "donotreply"].iter().any(|word| local_part.replace(['-', '_', '.'], "").contains(word));
    let is_sample = (domain.contains("example") || domain.starts_with("domain.") || top_level_domain == "test")
        && SAMPLE_NAMES.contains(&local_part);
    let is_machine =
        ["gserviceaccount.com", "noreply.", "openssh.com", "libssh.org"].iter().any(|part| domain.contains(part))
            || domain.starts_with("lists.")
            || domain.ends_with("googlegroups.com");
    !is_no_reply
        && !is_sample
        && !is_machine
        && !ROLE_LOCAL_PARTS.contains(&local_part)
        && !NON_EMAIL_SUFFIXES.contains(top_level_domain)
}

/// `user@host` in a URL or a remote shell's command.
fn is_remote_login(text: &str, span: Range<usize>) -> bool {
    let token = text.slice(text.find_run_start(span.start, 120, |byte| byte.is_ascii_graphic())..span.start);
    let is_in_authority = token.rsplit_once("://").is_some_and(|(_, user)| {
        let before_slash = user.split('/').next().unwrap_or(user);
        let is_in_password = before_slash.contains(':') && before_slash.contains('@') && !before_slash.contains('.');
        (is_in_password || before_slash == user) && !user.contains(['?', ',', '"', '|', ')'])
    });
    let command = get_clause_before(text, span.start, 60).trim_end();
    let mut arguments =
        command.rsplit(' ').skip_while(|word| word.starts_with('-') || word.contains(['/', '.']) || is_digits(word));
    is_in_authority || arguments.next().is_some_and(|program| REMOTE_COMMANDS.contains(program.trim_start_matches('`')))
}

/// Matches an address such as `lena (at) example (dot) de` around the marker at `offset`.
pub(crate) fn match_obfuscated_email(text: &str, offset: usize) -> Option<Range<usize>> {
    let start = text.find_char_run_start(offset, 64, |_| true);
    let window = text.slice(start..offset + text.window_after(offset, 72).len());
    let mut search_start = 0;
    while let Some(address_match) = OBFUSCATED_EMAIL_REGEX
        .find_at(window, search_start)
        .filter(|address_match| start + address_match.start() <= offset)
    {
        let address = address_match.as_str();
        let local_part = address.split([' ', '(', '[', '{', '<', '@']).next()?;
        let is_prose = COMMON_WORDS.contains(local_part)
            || address.contains(" the ")
            || local_part.contains("_at_") && !local_part.contains("_dot_");
        if !is_prose && start + address_match.end() > offset {
            return (!ROLE_LOCAL_PARTS.contains(local_part))
                .then(|| start + address_match.start()..start + address_match.end());
        }
        search_start = address_match.start() + local_part.len();
    }
    None
}
