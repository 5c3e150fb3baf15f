%YAML 1.2
---
base: &base {kind: transform, "a b": 'it''s', ? k : !!str 1}
nodes:
  - <<: *base
    id: a # a comment
    notes: |+
      one
    name: >-
      two
    metadata: [~, 0x1f, 0o7, 1e3, -.5, 1_000, 007, 2027-01-01, "\u00e9\x41", !!binary aGk=]
...
