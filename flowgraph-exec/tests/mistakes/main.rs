//! Scores the validator and the dry run on a corpus of mistakes. `docs/validation.md` has the method.
#![cfg(test)]

mod subject;

use flowgraph::{Limits, read_document};
use std::path::Path;
use subject::{Subject, Verdict};

#[derive(Debug, Default, PartialEq)]
struct Score {
    mistakes: usize,
    found: usize,
    with_fix: usize,
    mended: usize,
    false_warnings: usize,
}

fn score(folder: &Path) -> Score {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    let mut score = Score::default();
    for path in paths {
        let file = read_document(&std::fs::read(&path).unwrap(), &Limits::default()).unwrap();
        let (name, subject) = (path.file_stem().unwrap().display(), Subject::new(&file));
        for finding in subject.findings_of_right_flow() {
            assert!(!finding.is_error, "{name}: {}", finding.text);
            println!("{name}: false warning: {}", finding.text);
            score.false_warnings += 1;
        }
        for (index, mistake) in file["mistakes"].elements().iter().enumerate() {
            let (verdict, said) = subject.judge(&mistake["ops"]);
            score.mistakes += 1;
            score.found += usize::from(verdict >= Verdict::Found);
            score.with_fix += usize::from(verdict >= Verdict::FixDiffers);
            score.mended += usize::from(verdict == Verdict::Mended);
            if verdict != Verdict::Mended {
                println!("{name} {index}: {verdict:?}: {} {said:?}", mistake["about"]);
            }
        }
    }
    println!("{score:?}");
    score
}

fn half(name: &str) -> Score {
    score(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mistakes").join(name))
}

#[test]
fn tuning() {
    let score = half("tuning");
    assert!(score.found >= 250 && score.mended >= 165, "{score:?}");
}

#[test]
fn held_out() {
    let score = half("held-out");
    assert!(score.found >= 210 && score.mended >= 115, "{score:?}");
}
