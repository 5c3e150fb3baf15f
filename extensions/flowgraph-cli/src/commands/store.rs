//! The upkeep of a database.

use crate::error::CliError;
use crate::limits;
use crate::output::{Exit, Output, to_value};
use crate::service::person;
use crate::starting::duration;
use crate::storage::{self, DbArgs, KEY};
use crate::temporal::TemporalArgs;
use flowgraph::{Scope, Timestamp, Value, value};
use flowgraph_host::Flows;
use flowgraph_store::{
    Database, Deleted, Keyring, OpenOptions, Paging, Retention, RunStore, SqliteStore,
};
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Copy a SQLite database with all its scopes, also while it is in use
    Backup {
        /// The new file
        to: PathBuf,
        #[command(flatten)]
        db: DbArgs,
    },
    /// Print a new key for FLOWGRAPH_STORE_KEY
    Key,
    /// Encrypt a database that is in clear, with FLOWGRAPH_STORE_KEY. Stop all that uses it first
    Encrypt(DbArgs),
    /// Encrypt with the first key of FLOWGRAPH_STORE_KEY all that has one of the others
    Reseal(DbArgs),
    /// List the scopes that have data
    Scopes(DbArgs),
    /// Delete runs that have ended
    Delete {
        /// Their ids
        #[arg(value_name = "RUN", required = true)]
        runs: Vec<String>,
        #[command(flatten)]
        db: DbArgs,
    },
    /// Delete old runs, artifacts, events and changes, in each scope or in that of --scope
    Retain {
        /// Keep what is younger than this, such as 30d
        #[arg(value_name = "TIME", value_parser = duration)]
        age: Duration,
        #[command(flatten)]
        db: DbArgs,
    },
    /// Delete all that the scope of --scope has. That cannot be undone
    Erase {
        #[command(flatten)]
        db: DbArgs,
        #[command(flatten)]
        temporal: TemporalArgs,
    },
}

impl Command {
    pub(crate) async fn execute(self, output: Output) -> Result<Exit, CliError> {
        let (data, text) = match self {
            Self::Backup { to, db } => back_up(&db, to).await?,
            Self::Key => {
                let key = Keyring::generate_key()?;
                (value!({"key": key}), key)
            }
            Self::Encrypt(db) => encrypt(&db).await?,
            Self::Reseal(db) => {
                let count = db.open().await?.reseal().await?;
                (value!({"resealed": count}), format!("values that got the first key: {count}"))
            }
            Self::Scopes(db) => {
                let all = scopes(&db.open().await?).await?;
                let names: Vec<_> = all.iter().map(Scope::as_str).collect();
                let shown =
                    |name: &&str| if name.is_empty() { "(default)" } else { name }.to_owned();
                return Ok(output
                    .result(value!({"scopes": names}), Vec::from_iter(names.iter().map(shown))));
            }
            Self::Delete { runs, db } => {
                let runs: Vec<_> = runs.iter().map(String::as_str).collect();
                let store = db.open().await?;
                let flows = Flows::new(limits::engine(), store.clone());
                let count = person(&flows).delete_runs(&runs).await?;
                // It finds no run, and leaves nothing of the deleted ones in a file.
                store.prune(Timestamp::from_micros(i64::MIN)).await?;
                (value!({"runs": count}), format!("runs deleted: {count}"))
            }
            Self::Retain { age, db } => retain(&db.open().await?, age).await?,
            Self::Erase { db, temporal } => erase(&db, &temporal).await?,
        };
        Ok(output.result(data, text))
    }
}

type Report = Result<(Value, String), CliError>;

fn refuse_scope(command: &str) -> Result<(), CliError> {
    if storage::scope().is_default() {
        return Ok(());
    }
    Err(CliError::Usage(format!("`{command}` works on all scopes; leave out --scope")))
}

async fn back_up(db: &DbArgs, to: PathBuf) -> Report {
    refuse_scope("backup")?;
    if Database::is_url(&db.db) {
        return Err(CliError::Usage("back up PostgreSQL with `pg_dump --schema flowgraph`".into()));
    }
    SqliteStore::back_up(&db.db, &to).await.map_err(CliError::file(&db.db))?;
    let name = to.display().to_string();
    Ok((value!({"backup": name}), format!("copied to {name}")))
}

async fn encrypt(db: &DbArgs) -> Report {
    refuse_scope("encrypt")?;
    if storage::keyring()?.is_none() {
        return Err(CliError::Usage(format!("set {KEY}; `flowgraph store key` makes one")));
    }
    storage::open(&db.db, OpenOptions::new().create(false).seal_existing(true)).await?;
    Ok((value!({"encrypted": true}), "the database is encrypted".into()))
}

async fn scopes(store: &Database) -> Result<Vec<Scope>, CliError> {
    let (mut all, mut paging) = (Vec::new(), Paging::first(1000));
    loop {
        let page = store.scopes(&paging).await?;
        all.extend(page.items);
        if page.next.is_none() {
            return Ok(all);
        }
        paging.after = page.next;
    }
}

async fn retain(store: &Database, age: Duration) -> Report {
    let oldest = Timestamp::now().before(age);
    let mut deleted = Deleted::default();
    for scope in scopes(store).await? {
        let flows = Flows::new(limits::engine(), store.scoped(&scope)?);
        deleted += flows.retain(&Retention::since(oldest)).await?;
    }
    let Deleted { runs, artifacts, events, changes, expired, .. } = deleted;
    let text = format!(
        "deleted: runs {runs}, artifacts {artifacts}, events {events}, changes {changes}, \
         expired keys {expired}"
    );
    Ok((to_value(&deleted), text))
}

async fn erase(db: &DbArgs, temporal: &TemporalArgs) -> Report {
    let scope = storage::scope();
    if scope.is_default() {
        return Err(CliError::Usage("name the scope to erase with --scope".into()));
    }
    let store = db.open().await?;
    let had_data = !scopes(&store).await?.is_empty();
    let engine = temporal.engine(Some(&store), &Value::Null).await?;
    person(&Flows::new(engine, store)).erase().await?;
    let text = if had_data { format!("{scope} is erased") } else { format!("{scope} has no data") };
    Ok((value!({"scope": scope.as_str(), "erased": had_data}), text))
}
