//! Secrets in URLs.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::str_ext::StrExt;
use crate::values::patterns::compile_regex;
use crate::values::shapes::{MAX_TOKEN_BYTES, is_dummy_value, is_random_looking};
use crate::values::word_set::WordSet;

static DUMMY_PASSWORDS: WordSet =
    WordSet::new("password passwd pass pwd pw secret token key apikey x-oauth-basic mypassword user username bar port");

/// URL fragments after which the rest of the path is a secret.
pub(crate) const SECRET_URL_PATHS: &[&str] = &[
    "hooks.slack.com/services/",
    "hooks.slack.com/workflows/",
    "hooks.slack.com/triggers/",
    "/api/webhooks/",
    "webhook.office.com/webhookb2/",
    "outlook.office.com/webhook/",
    "hooks.zapier.com/hooks/catch/",
    "maker.ifttt.com/use/",
    "/with/key/",
    "api.telegram.org/bot",
    "hc-ping.com/",
    "api.netlify.com/build_hooks/",
    "/integrations/deploy/",
    "infura.io/v3/",
    "alchemy.com/v2/",
    "quiknode.pro/",
    "make.com/",
    "/hooks/",
    "/webhook/",
    "/reset-password/",
    "/password-reset/",
    "/reset/",
    "/magic/",
    "/magic-link/",
    "/invite/",
    "/private-",
    "/private/",
];

static SECRET_URL_PATH_REGEX: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(&SECRET_URL_PATHS.iter().copied().map(regex::escape).collect::<Vec<_>>().join("|")));

/// Matches the secret in the URL whose scheme ends at `start`: a password, a token used as the user name, a webhook
/// path or a stream key.
pub(crate) fn match_url_secret(text: &str, start: usize) -> Option<Range<usize>> {
    let end = text.find_run_end(start, MAX_TOKEN_BYTES, |byte| byte.is_ascii_graphic() && !b"\"'`<>".contains(&byte));
    let url = text.slice(start..end);
    let match_stream_key = || {
        let key = url.rfind('/').filter(|_| text.window_before(start, 8).contains("rtmp"))? + 1;
        (is_random_looking(url.slice_from(key), 16) && !is_dummy_value(url.slice_from(key)))
            .then_some(key..url.trim_end_matches(['.', ',']).len())
    };
    let secret = match_userinfo_secret(url).or_else(|| match_path_secret(url)).or_else(match_stream_key)?;
    Some(start + secret.start..start + secret.end)
}

fn match_userinfo_secret(url: &str) -> Option<Range<usize>> {
    let first_at_sign = url.find('@')?;
    // People leave `@`, `/` and `#` unescaped in passwords, so the host follows the last `@` before its path.
    let is_host =
        |at_sign: &usize| url.slice_from(*at_sign).split('/').next().is_some_and(|host| host.contains(['.', ':']));
    let host_at_sign =
        url.match_indices('@').map(|(at_sign, _)| at_sign).take(4).find(is_host).unwrap_or(first_at_sign);
    let authority_end =
        url.slice_from(host_at_sign).find(['/', '?', ',']).map_or(url.len(), |slash| host_at_sign + slash);
    let at_sign = url.slice(0..authority_end).rfind('@')?;
    let Some((user, password)) = url.slice(0..at_sign).split_once(':') else {
        let user = url.slice(0..at_sign);
        return (!user.contains('/') && is_random_looking(user, 16) && !is_dummy_value(user)).then_some(0..at_sign);
    };
    let port_end = password.find_run_end(0, 6, |byte| byte.is_ascii_digit());
    if user.contains(['/', '[']) || (port_end > 0 && b"/?".contains(&password.byte_at(port_end))) {
        return None;
    }
    let is_secret = !password.is_empty() && !is_dummy_value(password) && !DUMMY_PASSWORDS.contains(password);
    match (is_random_looking(user, 20), is_secret) {
        (true, _) => Some(0..at_sign),
        (false, true) => Some(user.len() + 1..at_sign),
        (false, false) => None,
    }
}

fn match_path_secret(url: &str) -> Option<Range<usize>> {
    SECRET_URL_PATH_REGEX.find_iter(url).find_map(|marker| {
        let end = url.find_run_end(marker.end(), MAX_TOKEN_BYTES, |byte| {
            byte.is_ascii_alphanumeric() || b"_-/@:".contains(&byte)
        });
        let path = url.slice(marker.end()..end);
        (path
            .split('/')
            .any(|segment| is_random_looking(segment, 16) || segment.len() >= 24 && !segment.contains(['-', '_']))
            && !is_dummy_value(path))
        .then_some(marker.end()..end)
    })
}
