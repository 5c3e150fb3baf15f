model:
  classify:
    - value: {category: shipping, order: A-1042}
  draft:
    - value: {text: It is on its way.}
    - value: {text: Sorry for the wait. Your order arrives on Thursday.}
http:
  lookup:
    - value: {status: 200, body: {status: in transit, arrives: Thursday}}
  reply:
    - value: {status: 201}
answers:
  review:
    - {approve: false, comment: Apologise and give the day.}
    - {approve: true}
