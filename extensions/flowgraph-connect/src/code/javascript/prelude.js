// Sets up `console` and the stack hook, and gives the host the helpers that code must not replace.
(write, stepsToWaste, maxText) => {
  const { stringify, rawJSON } = JSON;
  const tagOf = Function.prototype.call.bind(Object.prototype.toString);
  const define = (object, name, value) =>
    Object.defineProperty(object, name, { value, writable: true, configurable: true });

  define(BigInt.prototype, "toJSON", function () {
    return rawJSON(`${this}`);
  });

  const show = (value) => {
    try {
      const isData = typeof value === "object" && !(value instanceof Error);
      return isData ? stringify(value) : String(value);
    } catch {
      return tagOf(value);
    }
  };

  let isHeard = true;
  const console = define(globalThis, "console", {}).console;
  for (const level of ["log", "info", "warn", "error", "debug"]) {
    console[level] = (...values) => {
      isHeard &&= write(level, values.map(show).join(" ").slice(0, maxText + 1));
    };
  }

  // A thrown value that is not an `Error` has no stack, so the latest one's line is kept here.
  const latest = { error: undefined, line: undefined };
  const describe = (error, sites) => {
    const own = sites.filter((site) => site.getFileName() === "source");
    if (error !== latest.error) {
      latest.error = error;
      latest.line = own[0]?.getLineNumber();
    }
    const place = (site) => `source:${site.getLineNumber()}:${site.getColumnNumber()}`;
    return own.map((site) => `    at ${place(site)} ${site.getFunctionName() ?? ""}\n`).join("");
  };
  Error.prepareStackTrace = (error, sites) => {
    let steps = stepsToWaste();
    if (steps === 0) return describe(error, sites);
    do steps--;
    while (steps > 0);
  };
  // Plain properties hide the setters, so that the hook stays.
  define(Error, "prepareStackTrace", undefined);
  define(Error, "stackTraceLimit", 10);

  return { show, tagOf, latest };
};
