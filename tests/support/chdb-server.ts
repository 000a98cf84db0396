// The current ClickHouse engine installs only as a library. This puts as much of the server's HTTP interface in front
// of it as the official client uses, so that the product runs against it unchanged.
// Usage: node chdb-server.ts <node_modules with chdb> <data folder>
import { createServer } from "node:http";
import { createRequire } from "node:module";

const [modules, folder] = process.argv.slice(2);
const { Session } = createRequire(`${modules}/`)("chdb");
const NOT_SETTINGS = /^(?:query|query_id|default_format|database|param_.*|wait_end_of_query|.*http.*)$/;

/** A session keeps its settings, and a read-only one for good, so each combination has idle sessions of its own. */
const idle = new Map();

async function withSession(setup, work) {
  let session = idle.get(setup)?.pop();
  if (!session) {
    session = new Session(folder);
    await session.queryAsync(setup);
  }
  // After an error it may still hold part of an answer.
  const result = await work(session).catch((error) => {
    session.close();
    throw error;
  });
  idle.set(setup, [...(idle.get(setup) ?? []), session]);
  return result;
}

const unescaped = (value) => value.replace(/\\(.)/g, (_, char) => ({ t: "\t", n: "\n", r: "\r" })[char] ?? char);

async function answer(request) {
  const options = [...new URL(request.url, "http://localhost").searchParams];
  const { database = "default", query = "", default_format: format = "TSV" } = Object.fromEntries(options);
  const settings = options.filter(([name]) => !NOT_SETTINGS.test(name)).map(([name, value]) => `${name} = '${value}'`);
  const setup = `USE ${database}${settings.length > 0 ? `; SET ${settings}` : ""}`;
  const values = options.flatMap(([name, value]) =>
    name.startsWith("param_") ? [[name.slice(6), unescaped(value)]] : [],
  );
  const sql = `${query}\n${Buffer.concat(await request.toArray())}`;
  const result = await withSession(setup, (session) =>
    values.length > 0
      ? session.queryBindAsync(sql, Object.fromEntries(values), { format })
      : session.queryAsync(sql, { format }),
  );
  return result.bytes();
}

const server = createServer((request, response) =>
  answer(request).then(
    (body) => response.end(body),
    (error) => response.writeHead(500).end(error.message),
  ),
);
server.listen(0, "127.0.0.1", () => console.log(`Listening on 127.0.0.1:${server.address().port}`));
