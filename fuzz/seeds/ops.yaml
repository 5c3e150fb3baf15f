flow:
  nodes:
    - {id: a, kind: trigger}
    - {id: b, kind: transform, config: {value: "Hi {{ nodes.a.item.name }}"}}
    - {id: c, kind: agent, config: {prompt: '=nodes["b"].item', continue_from: c}}
  edges: [{from: a, to: b}, {from: b, to: c}]
  settings: {planner: c}
ops:
  - {op: add_node, node: {id: d, kind: limit}, index: 1}
  - {op: rename_node, id: b, new_id: e}
  - {op: add_edge, edge: {from: a, to: d}}
  - {op: update_node, id: c, patch: {notes: x}}
  - {op: move_field, id: c, from: /notes, to: /name}
  - {op: set_field, path: /nodes/-, value: {id: f}}
theirs:
  - {op: replace_text, id: b, path: /value, find: Hi, replace: Hello}
  - {op: insert_node, node: {id: d, kind: filter}, edge: {from: b, to: c}}
  - {op: remove_edge, edge: {from: a, to: b}}
  - {op: set_node_position, id: a, position: {x: 1, y: 2}}
  - {op: update_flow, patch: {name: x}}
  - {op: remove_node, id: d, reconnect: true}
