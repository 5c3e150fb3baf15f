//! How well a tool fits the words of a search.

use flowgraph::capability::ToolContract;
use frostem::{Algorithm, Stemmer};
use std::sync::LazyLock;

/// The most words of a query that count.
const WORDS: usize = 16;
/// A shorter word would begin too many others.
const SHORTEST_PREFIX: usize = 3;
const FILLERS: [&str; 16] = [
    "a", "an", "the", "to", "of", "in", "on", "for", "from", "with", "and", "or", "by", "my",
    "via", "into",
];

/// The words of a line mean the same in the name of a tool. A word can be in several lines.
const SYNONYMS: &str = "\
    create add new make insert append
    delete remove erase drop destroy trash discard
    update edit change modify patch set
    get fetch read retrieve load show view download
    search find query lookup look list browse
    send post publish notify
    write save store put upload
    run execute start invoke launch
    stop cancel abort terminate
    copy duplicate clone
    reply respond answer
    mail email gmail inbox
    message dm notification
    user person people member
    customer client contact
    issue ticket bug
    task todo
    file document doc attachment
    folder directory
    sheet spreadsheet
    row record entry
    database db sql
    event meeting appointment
    image picture photo
    repository repo
    payment pay charge
    invoice bill
    order purchase
    label tag
    comment note
    url link
    company organization organisation";

static SYNONYM_STEMS: LazyLock<Vec<Vec<String>>> =
    LazyLock::new(|| SYNONYMS.lines().map(stems).collect());

/// `slack.postMessages` and `slack_post_message` have the same.
fn stems(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in text.chars() {
        if after_lower && c.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase());
        after_lower = c.is_lowercase();
    }
    let stemmer = Stemmer::new(Algorithm::English);
    let words = spaced.split(|c: char| !c.is_alphanumeric());
    let words = words.filter(|word| !word.is_empty() && !FILLERS.contains(word));
    words.map(|word| stemmer.stem(word).to_string()).collect()
}

/// One word of a query.
struct Term {
    stem: String,
    synonyms: Vec<&'static str>,
}

impl Term {
    fn new(stem: String) -> Self {
        let lines = SYNONYM_STEMS.iter().filter(|line| line.contains(&stem));
        Self { synonyms: lines.flatten().map(String::as_str).collect(), stem }
    }

    /// How near a tool's word is to it, if they are related at all.
    fn nearness(&self, word: &str) -> Option<usize> {
        if word == self.stem {
            Some(3)
        } else if self.synonyms.contains(&word) {
            Some(2)
        } else {
            (self.stem.len() >= SHORTEST_PREFIX && word.starts_with(&self.stem)).then_some(1)
        }
    }
}

/// The words that are searched for.
pub(super) struct Query(Vec<Term>);

/// The greater one fits better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Relevance {
    /// How many of the query's words the tool has, or has a related word for.
    words: usize,
    /// How near and how prominent those are.
    weight: usize,
}

impl Query {
    pub(super) fn new(text: &str) -> Self {
        Self(stems(text).into_iter().take(WORDS).map(Term::new).collect())
    }

    /// `None` if the query has words, and the tool has none that is related.
    pub(super) fn relevance_of(&self, tool: &ToolContract) -> Option<Relevance> {
        if self.0.is_empty() {
            return Some(Relevance { words: 0, weight: 0 });
        }
        let fields = [(3, tool.name()), (2, tool.toolkit().unwrap_or("")), (1, tool.description())];
        let fields = fields.map(|(prominence, text)| (prominence, stems(text)));
        let weight_of = |term: &Term| {
            let in_field = |(prominence, words): &(usize, Vec<String>)| {
                Some(prominence * words.iter().filter_map(|word| term.nearness(word)).max()?)
            };
            fields.iter().filter_map(in_field).max()
        };
        let weights: Vec<_> = self.0.iter().filter_map(weight_of).collect();
        (!weights.is_empty())
            .then(|| Relevance { words: weights.len(), weight: weights.iter().sum() })
    }

    /// Whether a tool with this relevance has something for each word.
    pub(super) fn is_met_by(&self, relevance: Relevance) -> bool {
        relevance.words == self.0.len()
    }
}
