use flowgraph::Value;
use std::process::{Command, Stdio};

/// A folder of files, in which commands run.
pub(crate) struct Folder(pub(crate) tempfile::TempDir);

pub(crate) struct Done {
    pub(crate) code: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Folder {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files
            .iter()
            .for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_flowgraph"));
        command.args(line.split(' ')).current_dir(self.0.path()).stdin(Stdio::null());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Done {
        let output = self.command(line).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Done { code: output.status.code().unwrap(), out, err }
    }

    /// Runs a command with `--json`, checks its exit status, and gives the one object that it prints.
    pub(crate) fn json(&self, line: &str, code: i32) -> Value {
        let done = self.run(&format!("{line} --json"));
        assert_eq!(done.code, code, "{}{}", done.out, done.err);
        done.out.parse().unwrap()
    }
}
