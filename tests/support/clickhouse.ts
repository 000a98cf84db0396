import { spawn } from "node:child_process";
import { join } from "node:path";
import { packagePath } from "../../collector/package.ts";
import { startTranslator } from "./old-clickhouse.ts";
import { freePort, makeFolder, removeFolder, startCollector, stop, until, write } from "./process.ts";
import { chdbModules, fromDebian } from "./tools.ts";

/** The current engine. Each `newUrl` names a database of its own. */
export async function startChdb() {
  const folder = makeFolder();
  const args = [packagePath("tests/support/chdb-server.ts"), chdbModules(), folder];
  const server = await startCollector(process.env, args, [process.execPath]);
  let databases = 0;
  return {
    host: server.url,
    query: async (sql) => (await fetch(`http://${server.url}/`, { method: "POST", body: sql })).text(),
    newUrl: () => `clickhouse://${server.url}/store_${++databases}`,
    close: () => server.stop().then(() => removeFolder(folder)),
  };
}

export const PASSWORD = "p@ss/w0rd#in-no-log";

const xml = (fields) =>
  Object.entries(fields)
    .flatMap(([tag, values]) =>
      [values].flat().map((value) => `<${tag}>${typeof value === "object" ? xml(value) : value}</${tag}>`),
    )
    .join("");

async function shardIn(folder, ports, cluster) {
  const host = "127.0.0.1";
  const user = { networks: { ip: host }, profile: "default", quota: "default", password: PASSWORD };
  write(
    join(folder, "users.xml"),
    xml({ yandex: { profiles: { default: "" }, quotas: { default: "" }, users: { default: user } } }),
  );
  const config = {
    logger: { level: "error", log: join(folder, "log") },
    listen_host: host,
    ...ports,
    path: `${folder}/data/`,
    users_config: join(folder, "users.xml"),
    mark_cache_size: 2 ** 28,
    remote_servers: {
      fleet: { shard: cluster.map(({ tcp_port: port }) => ({ replica: { host, port, password: PASSWORD } })) },
    },
  };
  const file = write(join(folder, "config.xml"), xml({ yandex: config }));
  const ownHost = `${host}:${ports.http_port}`;
  const shard = {
    ...(await startTranslator(ownHost)),
    ownHost,
    async start() {
      shard.child = spawn(fromDebian("clickhouse-server"), [`--config-file=${file}`], { cwd: folder, stdio: "ignore" });
      await until(() =>
        fetch(`http://${ownHost}/ping`).then(
          ({ ok }) => ok,
          () => false,
        ),
      );
    },
    kill: () => stop(shard.child),
    async query(sql) {
      const headers = { authorization: `Basic ${btoa(`default:${PASSWORD}`)}` };
      return (
        await fetch(`http://${shard.host}/?insert_distributed_sync=1`, { method: "POST", headers, body: sql })
      ).text();
    },
  };
  return shard;
}

/** Two of Debian's servers on loopback, as the cluster `fleet`. */
export async function startShards() {
  const folder = makeFolder();
  const somePorts = async () => ({ http_port: await freePort(), tcp_port: await freePort() });
  const cluster = [await somePorts(), await somePorts()];
  const shards = await Promise.all(cluster.map((ports, index) => shardIn(join(folder, String(index)), ports, cluster)));
  for (const shard of shards) await shard.start();
  const nodes = shards.map(({ host }) => host).join(",");
  return {
    shards,
    urlOf: (database, through = 0, options = `?cluster=fleet&nodes=${nodes}`) =>
      `clickhouse://default:${encodeURIComponent(PASSWORD)}@${shards[through].host}/${database}${options}`,
    close: () => Promise.all(shards.map((shard) => shard.kill().then(shard.close))).then(() => removeFolder(folder)),
  };
}
