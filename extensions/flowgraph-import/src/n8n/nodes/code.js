
// What follows gives the code above n8n's names, and takes its result.
function n8n(isEach) {
  const lacks = (what) => {
    throw new Error(`${what} was not imported`);
  };
  const wrap = (json) => ({ json });
  const list = (all) => ({ all, first: (output) => all(output)[0], last: (output) => all(output).at(-1) });
  const node = (name) => values.nodes[name] ?? lacks(`the read of "${name}"`);
  const own = isEach ? [{ json: item, pairedItem: 0 }] : items.map((json, pairedItem) => ({ json, pairedItem }));
  const positions = new Map(own.map(({ json }, at) => [json, at]));
  const itemOf = (name, json) => {
    if (json == null) throw new Error(`"${name}" has no item for this one`);
    return wrap(json);
  };
  const itemsOf = (name, output) => {
    if (node(name).ran === false) throw new Error(`"${name}" has not run`);
    return (node(name)[`items${output ?? ""}`] ?? lacks(`this read of "${name}"`)).map(wrap);
  };
  const $ = (name) => ({
    ...list((output) => itemsOf(name, output)),
    get isExecuted() {
      return node(name).ran ?? itemsOf(name).length > 0;
    },
    get item() {
      return itemOf(name, node(name).item);
    },
    itemMatching: () => lacks("itemMatching"),
  });
  Object.assign(globalThis, {
    $,
    $input: { ...list(() => own), item: own[0] },
    $json: own[0].json,
    $itemIndex: values.index ?? 0,
    $items: (name, output) => (name ? itemsOf(name, output) : own),
    $node: new Proxy({}, { get: (_, name) => itemOf(name, node(name).at) }),
    items: own,
    item: values.bare ? item : own[0],
  });
  const unwrap = (result) => (!values.bare && Object.hasOwn(result, "json") ? result.json : result);
  const checked = (result) => {
    if (typeof result !== "object" || !result || Array.isArray(unwrap(result))) throw new Error("the code must return objects");
    return unwrap(result);
  };
  if (isEach) return (result) => (result == null ? [] : [checked(result)]);
  return (result) =>
    [result ?? []].flat().map((one, at, all) => {
      const json = checked(one);
      const paired = [one.pairedItem ?? []].flat().map((pair) => pair.item ?? pair);
      const guess = positions.get(json) ?? (all.length === own.length ? at : []);
      return { ...json, __origin: paired.length ? paired : guess };
    });
}
