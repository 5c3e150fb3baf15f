//! The examples in `--help`.

/// One a line, each without the word `flowgraph`.
const EXAMPLES: &str = include_str!("examples.txt");
/// How many of them the help of the whole program has.
const FIRST: usize = 8;

fn section<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.fold("Examples:".into(), |all, line| format!("{all}\n  flowgraph {line}"))
}

fn of(command: &str) -> impl Iterator<Item = &str> {
    EXAMPLES.lines().filter(move |line| line.split(' ').next() == Some(command))
}

pub(crate) fn add_to(program: clap::Command) -> clap::Command {
    program.after_help(section(EXAMPLES.lines().take(FIRST))).mut_subcommands(|command| {
        let examples = section(of(command.get_name()));
        command.after_help(examples)
    })
}

#[cfg(test)]
#[test]
fn every_command_has_an_example_and_each_parses() {
    let program = <crate::Cli as clap::CommandFactory>::command();
    for command in program.get_subcommands().map(clap::Command::get_name) {
        assert!(of(command).next().is_some(), "{command}");
    }
    for line in EXAMPLES.lines() {
        // Every second part is in quotes.
        let parts = line.split('\'').enumerate();
        let words = parts.flat_map(|(at, part)| part.split(move |c| c == ' ' && at % 2 == 0));
        let words = ["flowgraph"].into_iter().chain(words.filter(|word| !word.is_empty()));
        program.clone().try_get_matches_from(words).unwrap();
    }
}
