- about: A body leaves out what is undefined, keeps null, and nests dotted names from version 4.
  nodes:
    new:
      is: httpRequest 4.2
      with:
        method: PUT
        url: &shop https://shop.example
        sendBody: true
        bodyParameters:
          parameters: &fields
            - {name: note, value: "={{ $json.note }}"}
            - {name: fax, value: "={{ $json.fax }}"}
            - {name: city, value: "={{ $json.at.city.trim() }}"}
            - {name: own.n, value: "={{ $json.n }}"}
    old: {is: httpRequest 2, with: {requestMethod: PUT, url: *shop, bodyParametersUi: {parameter: *fields}}}
  paths: start new, start old
  input: [{note: null, n: 0}]
  sends: {body: [{note: null, own: {n: 0}}, {note: null, own.n: 0}]}

- about: A tool's fields, and those of an old Set, leave out what is undefined too.
  nodes:
    row: {is: table 2, with: {id: "={{ $json.gone }}", columns: {value: {a: "={{ $json.a }}", b: "={{ $json.gone }}", c: [x]}}}}
    old: {is: set 2, with: {values: {number: [{name: a, value: "={{ $json.gone }}"}, {name: m, value: "={{ $json.n }}"}]}}}
  paths: start row, start old
  input: [{a: null, n: "4"}]
  sends: {args: [{id: null, columns: {value: {a: null, c: [x]}}}]}
  gives: {old: [{n: "4", m: 4}]}

- about: The arrays of a query are written as the node says.
  nodes:
    plain: {is: httpRequest 4.2, with: {url: *shop, sendQuery: true, queryParameters: &ids {parameters: [{name: id, value: "1"}, {name: id, value: "={{ $json.ids }}"}]}}}
    marked: {is: httpRequest 4.2, with: {url: *shop, sendQuery: true, queryParameters: *ids, options: {queryParameterArrays: brackets}}}
    written: {is: httpRequest 4.2, with: {url: *shop, sendQuery: true, specifyQuery: json, jsonQuery: '{"by": {"n": 1}}'}}
  paths: start plain, start marked, start written
  input: [{ids: [7, 8]}]
  sends: {query: [{"id[0]": 7, "id[1]": 8}, {"id[]": [7, 8]}, {"by[n]": 1}]}

- about: A path through a string or a number is undefined.
  nodes:
    a: {is: echo 1, with: {s: "={{ $json.s.x.y }}", n: "={{ $('start').first().json.n[0].x }}", o: "={{ $json.o.x.y }}"}}
  paths: start a
  input: [{s: text, n: 4, o: {x: {y: 1}}}]
  has: {a: {config: {args: {o: "=item.o.x?.y?"}}}}
  gives: {a: [{s: null, n: null, o: 1}]}

- about: A number in a path reads an object's key as well as an array's element.
  nodes:
    a: {is: echo 1, with: {id: "={{ $json.rows[1].id }}"}}
  paths: start a
  input: [{rows: {"1": {id: key}}}, {rows: [{}, {id: element}]}, {rows: 7}]
  gives: {a: [{id: key}, {id: element}, {id: null}]}

- about: A read of an item on the branch that was not taken fails.
  nodes:
    which: &which {is: if 2}
    taken: &pass {is: noOp 1}
    other: *pass
    both: {is: echo 1, with: {a: "={{ $('other').item.json.a.b }}"}}
  paths: start which taken both, which.1 other both
  fails: "`other` has no item"

- about: So does a read of the items of a node that has not run.
  nodes:
    which: *which
    taken: *pass
    other: *pass
    both: {is: merge 3}
    read: {is: echo 1, with: {n: "={{ $('other').all().length }}"}}
  paths: start which taken both read, which.1 other both:1
  fails: "`other` has not run"

- about: A node that emitted nothing has run, and `isExecuted` guards a read of one that has not.
  nodes:
    none: {is: splitOut 1, with: {fieldToSplitOut: gone}}
    other: *pass
    read:
      is: echo 1
      position: [0, 9]
      with:
        none: "={{ [$('none').isExecuted, $('none').all().length] }}"
        other: "={{ $('other').isExecuted ? $('other').first().json : 'no' }}"
  paths: start none other, start read
  gives: {read: [{none: [true, 0], other: "no"}]}

- about: A read by position fails past the other node's last item.
  nodes:
    rows: {is: splitOut 1, with: {fieldToSplitOut: rows}}
    read: {is: echo 1, with: {n: "={{ $node['start'].json.n }}"}}
  paths: start rows read
  input: [{n: 1, rows: [1, 2]}]
  calls: [{args: {n: 1}}]
  fails: "`start` has no item"

- about: Arithmetic rounds beyond 2^53, and a price is read without its sign.
  nodes:
    a: {is: echo 1, with: {sum: "={{ $json.id + 2 }}", nanos: "={{ $json.ms * 1000000 }}", price: "={{ $json.price.toFloat() }}"}}
  paths: start a
  input: [{id: 9007199254740993, ms: 1700000000123, price: €4.50}]
  gives: {a: [{sum: 9007199254740994, nanos: 1700000000123000000, price: 4.5}]}

- about: A text that is no number cannot be made one.
  nodes: {a: {is: echo 1, with: {n: "={{ 'many'.toInt() }}"}}}
  paths: start a
  fails: not a number

- about: A sort by a field that no item has fails.
  nodes: {a: {is: sort 1, with: {sortFieldsUi: {sortField: [{fieldName: n}, {fieldName: gone}]}}}}
  paths: start a
  input: [{}, {n: 1}]
  warns: [behaviour_differs a parameters.sortFieldsUi]
  fails: no item has the field `gone`

- about: A shallow merge by position lets input 2 win, with no suffixes.
  nodes:
    l: {is: splitOut 1, with: {fieldToSplitOut: l}}
    r: {is: splitOut 1, with: {fieldToSplitOut: r}}
    m: {is: merge 3.2, with: {mode: combine, combineBy: combineByPosition, options: {clashHandling: {values: {mergeMode: shallowMerge}}}}}
  paths: start l m, start r m:1
  input: [{l: [{a: 1, o: {x: 1}}], r: [{b: 2, o: {y: 2}}]}]
  warns: [behaviour_differs m type]
  gives: {m: [{a: 1, o: {y: 2}, b: 2}]}

- about: An expression that can give another result is reported once on its node, and its like is not.
  nodes:
    sorts: {is: echo 1, with: {a: "={{ $json.a.sort() }}", b: "={{ $json.a.reverse() }}"}}
    same: {is: echo 1, with: {a: "={{ $json.a.filter(x => x !== $json.a[0]) }}"}}
    dollar: {is: echo 1, with: {a: "={{ $json.s.replace(/a/, $json.t) }}"}}
    reads: {is: echo 1, with: {a: "={{ DateTime.fromISO($json.s).year }}"}}
    prints: {is: echo 1, with: {a: "=at {{ new Date() }}"}}
    zero: {is: echo 1, with: {a: "={{ 1 / -$json.n }}"}}
    large: {is: echo 1, with: {a: "={{ $json.n === 12345678901234567890 }}"}}
    strict: {is: if 2.2, with: {conditions: {conditions: [{leftValue: "={{ $json.n }}", rightValue: "5", operator: {type: number, operation: lt}}]}}}
    until: {is: if 1, with: {conditions: {dateTime: [{value1: "={{ $now }}", value2: "={{ $json.s }}"}]}}}
    fine:
      is: echo 1
      with:
        a: "={{ [...$json.a].sort() }} {{ $json.s.split(',').reverse() }} {{ $json.s.replace('a', 'b') }}"
        b: "={{ $now.plus({days: 1}) }} {{ new Date('2027-01-02').getTime() }} {{ $json.n === $json.m }} {{ 1 / -2 }}"
  paths: start sorts same dollar reads prints zero large strict until, start fine
  warns:
    - behaviour_differs sorts parameters.a
    - behaviour_differs same parameters.a
    - behaviour_differs dollar parameters.a
    - behaviour_differs reads parameters.a
    - behaviour_differs prints parameters.a
    - behaviour_differs zero parameters.a
    - behaviour_differs large parameters.a
    - behaviour_differs strict parameters.conditions.conditions.0.rightValue
    - behaviour_differs until parameters.conditions.dateTime.0.value2
