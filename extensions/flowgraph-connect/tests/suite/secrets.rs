//! The scrubber, on each way to write a secret.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use flowgraph::{Failure, value};
use flowgraph_connect::secrets::{Scrubber, Secret};
use std::borrow::Cow;
use std::time::Duration;

const SECRET: &str = "k3y/+ \"é😀?>>>~z";

fn scrubber(secrets: &[&str]) -> Scrubber {
    Scrubber::new(secrets.iter().copied().map(Secret::from))
}

/// Also checks that a stream gives the same, however the text is cut.
fn scrub(secrets: &[&str], text: &str) -> String {
    let scrubber = scrubber(secrets);
    let whole = scrubber.text(text).into_owned();
    let mut stream = scrubber.stream();
    for (cut, _) in text.char_indices() {
        let (head, tail) = text.split_at(cut);
        assert_eq!(stream.push(head) + &stream.push(tail) + &stream.finish(), whole, "at {cut}");
    }
    let by_char: String = text.chars().map(|next| stream.push(&next.to_string())).collect();
    assert_eq!(by_char + &stream.finish(), whole);
    whole
}

#[test]
fn escapes_of_any_encoder_are_seen_through() {
    for form in [
        SECRET,
        "K3Y/+ \"é😀?>>>~Z",
        "k3y%2F%2B%20%22%C3%A9%F0%9F%98%80%3F%3E%3E%3E~z",
        "%6b3y/%2b+%22%c3%a9😀?%3e>%3e%7e%7a",
        "k3y%252F%252B%2520%2522%25C3%25A9%25F0%259F%2598%2580%253F%253E%253E%253E~z",
        r#"k3y/+ \"é😀?>>>~z"#,
        r#"\u006b3y\/\u002B \u0022\u00e9\ud83d\uDE00?\u003e\u003e\u003e~z"#,
        r#"k3y/+ \\\"é😀?>>>~z"#,
    ] {
        assert_eq!(scrub(&[SECRET], &format!("é 5% \\ {form}%")), "é 5% \\ [redacted]%", "{form}");
    }
    assert_eq!(scrub(&[r"a%41\nb"], r"%a%41\nb\"), r"%[redacted]\");
}

#[test]
fn base64_is_found_at_every_alignment() {
    for alphabet in [STANDARD, URL_SAFE] {
        for (before, after) in [("", ""), ("a", "b"), ("a:", "bc"), ("me:", "d"), ("user:", "")] {
            let text = alphabet.encode(format!("{before}{SECRET}{after}"));
            for text in [text.replace('+', "%2B").replace('/', "%2F"), text] {
                let clean = scrub(&[SECRET], &text);
                let (head, tail) = clean.split_once("[redacted]").unwrap();
                let kept = |part: &str| part.trim_end_matches('=').replace("%2", "").len() * 6 / 8;
                assert!(kept(head) <= before.len() && kept(tail) <= after.len(), "{clean}");
            }
        }
    }
}

#[test]
fn secrets_that_overlap_leave_nothing() {
    assert_eq!(scrub(&["abcdef", "defghi"], "-abcdefghi-"), "-[redacted]-");
    assert_eq!(scrub(&["bcdefg", "abcdefgh"], "abcdefgh abcdefg"), "[redacted] a[redacted]");
    assert_eq!(scrub(&["aaaaaa"], "aaaaaaaaaaaaaaab"), "[redacted]b");
    assert_eq!(scrub(&["abcdef"], "abcdefabcdef"), "[redacted][redacted]");
}

#[test]
fn short_secrets_and_surrounding_space_are_not_searched_for() {
    let text = "short \\ud83d %zz \\u12";
    assert!(matches!(scrubber(&["", "       ", "short", SECRET]).text(text), Cow::Borrowed(_)));
    assert_eq!(scrub(&["", "short"], text), text);
    assert_eq!(scrub(&[" longer\n"], "no longer."), "no [redacted].");
}

#[test]
fn a_stream_holds_back_only_what_may_begin_a_secret() {
    let mut stream = scrubber(&["token-1"]).stream();
    assert_eq!(stream.push("a tok"), "a ");
    assert_eq!(stream.push("e!"), "toke!");
    assert!(stream.push(&"t".repeat(1000)).len() > 980);
}

#[test]
fn keys_and_numbers_are_scrubbed() {
    let dirty = value!({"token-1": [1, 12345678, "a token-2"], "token-2": true, "[redacted]": 0});
    let clean = value!({
        "[redacted] 2": [1, "[redacted]", "a [redacted]"], "[redacted] 3": true, "[redacted]": 0
    });
    assert_eq!(scrubber(&["token-1", "token-2", "12345678"]).value(dirty), clean);
}

#[test]
fn a_failure_keeps_all_but_the_secret() {
    let failure = |word: &str| {
        let failure = Failure::new(word, format!("bad {word}")).with_details(value!([word]));
        failure.retry_after(Duration::from_secs(3)).doubtful(true)
    };
    assert_eq!(scrubber(&["token-1"]).failure(failure("token-1")), failure("[redacted]"));
}

#[test]
fn debug_output_holds_no_secret() {
    let mut stream = scrubber(&["token-1"]).stream();
    stream.push("token");
    let shown = format!("{:?} {:?} {stream:?}", Secret::from("token-1"), scrubber(&["token-1"]));
    assert!(!shown.contains("token"), "{shown}");
}
