- about: A read is tried again after any status, and code after an exception.
  nodes:
    poll: {is: httpRequest 4.2, with: {url: "https://shop.example/report"}, retryOnFail: true, maxTries: 4}
    sum: {is: code 2, retryOnFail: true}
  paths: start poll sum
  mocks:
    http: {poll_raw: [{value: {status: 409}}, {value: {status: 401}}, {value: {status: 500}}, {value: {status: 200, body: {n: 1}}}]}
    code: {sum: [{error: thrown}, {value: [{n: 2}]}]}
  calls: [{}, {}, {}, {}, {}, {}]
  gives: {sum: [{n: 2}]}

- about: A write is tried again while it is refused, but not once it may have been carried out.
  nodes:
    pay: {is: httpRequest 4.2, with: {method: POST, url: "https://shop.example/pay"}, retryOnFail: true, maxTries: 5}
  paths: start pay
  mocks: {http: {pay_raw: [{value: {status: 422}}, {value: {status: 503}}, {value: {status: 504}}, {value: {status: 200}}]}}
  warns: [behaviour_differs pay retryOnFail]
  calls: [{}, {}, {}]
  fails: status 504

- about: A write that timed out is not sent again.
  nodes:
    pay: {is: httpRequest 4.2, with: {method: PUT, url: "https://shop.example/pay", options: {timeout: 500}}, retryOnFail: true}
  paths: start pay
  mocks: {http: {pay_raw: [{hang: true}]}}
  warns: [behaviour_differs pay retryOnFail]
  calls: [{}]
  fails: may have taken effect

- about: A tool is tried again after an error that is not retryable.
  nodes: {card: {is: trello 1, retryOnFail: true}}
  paths: start card
  mocks: {tools: {trello: [{error: no such list}, {value: {id: 1}}]}}
  warns: [behaviour_differs card retryOnFail]
  gives: {card: [{id: 1}]}
