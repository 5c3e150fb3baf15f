use super::{InMemory, Tables};
use crate::backend::{Header, Rewrite, RunSelection, Stored, Upkeep};
use crate::{Deleted, Retention, StoreError};
use flowgraph::{Scope, Text, Timestamp};
use std::collections::HashSet;
use std::ops::Bound;

impl Tables {
    fn selected(&self, selection: RunSelection) -> Stored<Vec<Text>> {
        match selection {
            RunSelection::EndedBefore(time, limit) => {
                let runs = self.runs.values().map(|run| &run.summary);
                let old = runs.filter(|run| run.status.has_ended() && run.updated < time);
                let ids = old.map(|run| run.id.clone()).filter(|id| !self.is_driven(id));
                Ok(ids.take(limit).collect())
            }
            RunSelection::Named(mut ids) => {
                ids.retain(|id| self.runs.contains_key(id));
                for id in &ids {
                    if self.runs.get(id).is_some_and(|run| !run.summary.status.has_ended()) {
                        return Err(RunSelection::not_ended(id));
                    } else if self.is_driven(id) {
                        return Err(StoreError::Leased);
                    }
                }
                Ok(ids)
            }
        }
    }

    fn delete_runs(&mut self, ids: &HashSet<Text>) {
        for id in ids {
            self.leases.remove(id);
            self.reminders.forget_failures(id);
            let Some(run) = self.runs.remove(id) else { continue };
            for (name, _) in run.mentions.iter().filter(|(_, is_given)| !**is_given) {
                self.release_blob(name, run.summary.updated);
            }
            for name in self.blobs_for_runs.remove(id).into_iter().flatten() {
                self.release_blob(&name, run.summary.updated);
            }
        }
        self.documents.retain(|_, it| it.run.as_ref().is_none_or(|run| !ids.contains(run)));
        self.claims.values_mut().for_each(|claim| claim.disown_if_of(ids));
        let used: HashSet<_> = self.runs.values().filter_map(|run| run.graph_key()).collect();
        self.graphs.retain(|key, _| used.contains(key));
    }

    /// Every payload.
    fn payloads(&mut self) -> impl Iterator<Item = &mut Vec<u8>> {
        let documents = self.documents.values_mut().map(|it| &mut it.payload.bytes);
        documents
            .chain(self.blobs.values_mut().map(|it| &mut it.payload.bytes))
            .chain(self.announcements.values_mut().map(|it| &mut it.actor))
            .chain(self.graphs.values_mut())
            .chain(self.runs.values_mut().flat_map(|run| run.payloads()))
    }
}

#[async_trait::async_trait]
impl Upkeep for InMemory {
    /// It is never opened again, and so keeps no header.
    #[cfg(any(feature = "postgres", feature = "sqlite"))]
    async fn header(&self) -> Stored<Header> {
        Ok(Header { salt: Vec::new(), is_sealed: false })
    }

    async fn set_header(&self, _: Header) -> Stored<()> {
        Ok(())
    }

    async fn first_scope(&self, from: Bound<&Scope>) -> Stored<Option<Scope>> {
        let scopes = self.lock();
        let mut later = scopes.tables.range::<Scope, _>((from, Bound::Unbounded));
        Ok(later.find(|(_, tables)| tables.has_data()).map(|(scope, _)| scope.clone()))
    }

    async fn delete_runs(&self, scope: &Scope, selection: RunSelection) -> Stored<u64> {
        self.with(scope, |tables, _| {
            let ids: HashSet<_> = tables.selected(selection)?.into_iter().collect();
            tables.delete_runs(&ids);
            Ok(ids.len() as u64)
        })
    }

    async fn sweep(&self, scope: &Scope, retention: &Retention, now: Timestamp) -> Stored<Deleted> {
        self.with(scope, |tables, _| {
            let Tables { documents, claims, announcements, runs, .. } = tables;
            let mut deleted = Deleted::default();
            let expired = documents.extract_if(.., |_, it| {
                it.expires.is_some_and(|expires| expires <= now)
                    && it.run.as_ref().is_none_or(|run| !runs.contains_key(run))
            });
            deleted.expired = expired.filter(|(_, it)| it.run.is_none()).count() as u64;
            deleted.expired += claims.extract_if(|_, claim| !claim.holds_at(now)).count() as u64;
            let old = announcements
                .extract_if(.., |_, it| retention.changes.is_some_and(|at| it.at < at));
            deleted.changes = old.count() as u64;
            deleted.artifacts = tables.sweep_blobs(false, retention.artifacts);
            tables.sweep_blobs(true, retention.artifacts);
            Ok(deleted)
        })
    }

    async fn erase(&self, scope: &Scope) -> Stored<()> {
        self.with(scope, |tables, _| {
            if tables.leases.keys().any(|run| tables.is_driven(run)) {
                return Err(StoreError::Leased);
            }
            *tables = Tables::default();
            Ok(())
        })
    }

    async fn scrub(&self) -> Stored<()> {
        Ok(())
    }

    async fn rewrite(&self, only: Option<&Scope>, rewrite: Rewrite) -> Stored<u64> {
        let (mut scopes, mut count) = (self.lock(), 0);
        let all = scopes.tables.iter_mut();
        for (scope, tables) in all.filter(|(scope, _)| only.is_none_or(|only| only == *scope)) {
            for payload in tables.payloads() {
                if let Some(new) = rewrite(scope, payload)? {
                    *payload = new;
                    count += 1;
                }
            }
        }
        Ok(count)
    }
}
