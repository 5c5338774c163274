//! The console, in a real browser and over plain HTTP.

mod admin;
mod confirmation;
mod flows;
mod pages;
mod sign_in;

use cordon_tests::*;

/// Creates `.planted` elements if a page fails to escape it in text, an attribute or a textarea.
const XSS_PAYLOAD: &str = r#""'></textarea></title><img class=planted src=x><b class=planted>bold</b>"#;

#[track_caller]
fn assert_markup_is_escaped(browser: &Browser) {
    assert_eq!(
        browser.run_script("return document.querySelectorAll('.planted').length"),
        0,
        "on {}",
        browser.get_url()
    );
}
