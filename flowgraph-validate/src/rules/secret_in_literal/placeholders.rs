//! Words that stand where a secret would, and are none.

/// What a secret is called.
const NOUNS: [&str; 10] = [
    "apikey",
    "authentication",
    "authorization",
    "credential",
    "credentials",
    "jwt",
    "key",
    "password",
    "secret",
    "token",
];
/// Words that go with those.
const QUALIFIERS: [&str; 18] = [
    "access", "api", "auth", "based", "basic", "bearer", "client", "goes", "header", "id", "oauth",
    "oauth2", "personal", "refresh", "scheme", "session", "value", "with",
];
/// Words that ask the reader to fill something in.
const PROMPTS: [&str; 8] =
    ["enter", "example", "here", "insert", "paste", "placeholder", "replace", "your"];
/// What a reply says about a secret.
const VERDICTS: [&str; 14] = [
    "denied",
    "expired",
    "incorrect",
    "invalid",
    "is",
    "missing",
    "not",
    "optional",
    "provided",
    "redacted",
    "required",
    "short",
    "string",
    "too",
];
/// A placeholder may name a service, as `YOUR_GOOGLE_MAPS_API_KEY` does.
const MOST_OTHER_WORDS: usize = 2;
const LONGEST: usize = 80;

/// The words of `YOUR_API_KEY` or `yourApiKey`, in lower case.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for next in text.chars() {
        if next.is_ascii_uppercase() && spaced.ends_with(|last: char| last.is_ascii_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(next);
    }
    let words = spaced.split([' ', '_', '-', '.', '/', '<', '>', '[', ']']);
    words.filter(|word| !word.is_empty()).map(str::to_ascii_lowercase).collect()
}

/// Whether the words name a secret, with at most so many plain words that are in no list.
fn names_secret(words: &[String], most_others: usize) -> bool {
    let lists = [&NOUNS[..], &QUALIFIERS, &PROMPTS, &VERDICTS];
    let is_known = |word: &&String| lists.iter().any(|list| list.contains(&word.as_str()));
    let is_plain = |word: &&String| word.len() <= 12 && word.chars().all(char::is_alphabetic);
    let others: Vec<_> = words.iter().filter(|word| !is_known(word)).collect();
    words.iter().any(|word| NOUNS.contains(&word.as_str()))
        && others.len() <= most_others
        && others.iter().all(is_plain)
}

fn is_upper_case(text: &str) -> bool {
    !text.contains(char::is_lowercase)
}

/// Whether a text is no secret, even as the value of a password: `YOUR_API_KEY`, `sk-XXXXXXXX` or
/// `is required`.
pub(super) fn is_placeholder(text: &str) -> bool {
    if text.len() > LONGEST {
        return false;
    }
    let words = words(text);
    let Some((last, prefix)) = words.split_last() else { return false };
    let is_crosses = |word: &str| word.chars().all(|c| c == 'x' || c == '*');
    let is_prefix = |word: &String| word.len() <= 6 && word.chars().all(char::is_alphabetic);
    let is_masked = is_crosses(last) && prefix.iter().all(|it| is_crosses(it) || is_prefix(it));
    let has_any = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
    // `enter-the-dragon-key` is a password, so other words count only in a plain call to fill in.
    let is_bracketed = text.ends_with('>') && text.contains('<') && words.len() > 1;
    let is_call = is_bracketed || has_any(&["your"]) || has_any(&PROMPTS) && is_upper_case(text);
    let is_phrase =
        has_any(&PROMPTS) || has_any(&VERDICTS) || words.len() > 1 && is_upper_case(text);
    is_masked && last.len() >= 4
        || words.iter().all(|word| VERDICTS.contains(&word.as_str()))
        || is_call && names_secret(&words, MOST_OTHER_WORDS)
        || is_phrase && names_secret(&words, 0)
}

/// Whether the word after `Bearer` in a sentence names a token, as `AccessToken` or `SHOP_TOKEN` do.
pub(super) fn is_name_of_token(word: &str) -> bool {
    let most_others = if is_upper_case(word) { MOST_OTHER_WORDS } else { 0 };
    word.len() <= LONGEST && names_secret(&words(word), most_others)
}
