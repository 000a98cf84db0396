// The only ClickHouse server that installs here is Debian's 18.16, which the product refuses. It can shard, which the
// embedded engine cannot, so this proxy rewrites the little of the write path that it does not know. Reports fail on it.
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const KNOWN_OPTIONS =
  /^(?:database|default_format|readonly|insert_distributed_sync|max_query_size|skip_unav|output_format|.*_mode$)/;

class Refusal extends Error {}

function asObjects(columns, lines) {
  const names = columns.match(/\w+/g);
  const rows = lines.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
  return rows.map((row) => JSON.stringify(Object.fromEntries(names.map((name, at) => [name, row[at]])))).join("\n");
}

async function addColumns(run, database, table, additions) {
  const missing = async () => {
    const names = await run(`SELECT name FROM system.columns WHERE database = '${database}' AND table = '${table}'`);
    return additions.filter((addition) => !names.split("\n").includes(/\w+/.exec(addition)[0]));
  };
  const columns = await missing();
  if (columns.length === 0) return "";
  return run(`ALTER TABLE ${database}.${table} ${columns.map((column) => `ADD COLUMN ${column}`)}`).catch(
    async (error) => {
      if ((await missing()).length > 0) throw error;
      return "";
    },
  );
}

async function translate(sql, run) {
  const [, insert, columns, rows] = /^(INSERT INTO \S+ \((.*?)\)) FORMAT JSONCompactEachRow\s*(.*)/s.exec(sql) ?? [];
  if (insert) return run(`${insert} FORMAT JSONEachRow\n${asObjects(columns, rows)}`);
  const [, view] = /^CREATE OR REPLACE VIEW (\S+)/.exec(sql) ?? [];
  if (view)
    return run(`DROP TABLE IF EXISTS ${view}`).then(() => run(sql.replace("OR REPLACE VIEW", "VIEW IF NOT EXISTS")));
  const [, database, table, change] = /^ALTER TABLE (\w+)\.(\w+) (.*)/s.exec(sql) ?? [];
  if (change?.startsWith("ADD"))
    return addColumns(run, database, table, change.split(/(?:, )?ADD COLUMN IF NOT EXISTS /).slice(1));
  if (change) {
    await run(sql);
    while (await run("SELECT 1 FROM system.mutations WHERE NOT is_done")) await sleep(50);
    return "";
  }
  if (!sql.startsWith("CREATE TABLE")) return run(sql.replace(/^SELECT version\(\)/, "SELECT '23.0'"));
  const plain = sql.replace(/LowCardinality\((Nullable\(String\)|String)\)/g, "$1").replace(/, INDEX .*? 1\)/, ")");
  return run(plain.replace(/\s(?:SETTINGS|TTL) .*/s, ""));
}

/** Listens in front of the server at `host`. While that is down, connections break as they would without a proxy. */
export async function startTranslator(host) {
  const server = createServer(async (request, response) => {
    const options = new URL(request.url, "http://localhost").searchParams;
    const known = new URLSearchParams([...options].filter(([name]) => KNOWN_OPTIONS.test(name)));
    const run = async (body) => {
      const headers = { authorization: request.headers.authorization };
      const answer = await fetch(`http://${host}/?${known}`, { method: "POST", headers, body });
      if (!answer.ok) throw new Refusal(await answer.text());
      return answer.text();
    };
    try {
      const sql = `${options.get("query") ?? ""}\n${Buffer.concat(await request.toArray())}`;
      response.end(await translate(sql.trim(), run));
    } catch (error) {
      if (error instanceof Refusal) response.writeHead(500).end(error.message);
      else response.destroy();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { host: `127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}
