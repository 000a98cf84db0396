import { UsageError } from "../../usage-error.ts";

const IDENTIFIER = /^[A-Za-z_]\w{0,63}$/;
const OPTIONS = ["cluster", "nodes", "replicated", "secure"];

export interface Address {
  /** `http(s)://host:port` of the server that this process talks to. */
  origin: string;
  username: string;
  password: string;
  database: string;
  cluster?: string;
  /** Every server of the cluster, where `system.clusters` and this URL's port do not lead to them. */
  nodes?: string[];
  replicated: boolean;
  /** Without the password. */
  name: string;
}

/** No message here quotes the URL: a password with an unescaped character may have ended up in any part of it. */
function refuse(problem: string): never {
  throw new UsageError(
    `The ClickHouse URL ${problem}. Write it like clickhouse://user:password@host:8123/database, with special characters percent-encoded.`,
  );
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return refuse("has a stray % in its user or password");
  }
}

export function parseAddress(text: string, env: NodeJS.ProcessEnv = process.env): Address {
  const url = URL.parse(text);
  if (!url?.hostname || url.hash || `${url.pathname}${url.search}`.includes("@")) refuse("cannot be read");
  if ([...url.searchParams.keys()].some((key) => !OPTIONS.includes(key)))
    refuse(`has an unknown option; it takes ${OPTIONS.join(", ")}`);
  const flag = (name: string): boolean => {
    const value = url.searchParams.get(name)?.toLowerCase() ?? "false";
    return ["true", "1", "false", "0"].includes(value)
      ? value === "true" || value === "1"
      : refuse(`has ${name} set to something other than true or false`);
  };
  const secure = url.protocol === "clickhouses:" || flag("secure");
  const scheme = secure ? "https" : "http";
  const host = `${url.hostname}:${url.port || (secure ? 8443 : 8123)}`;
  const database = url.pathname.replace(/^\/|\/$/g, "") || "pi_retrace";
  const cluster = url.searchParams.get("cluster") ?? undefined;
  if (!IDENTIFIER.test(database)) refuse("has a database name with more than letters, digits and _");
  if (cluster !== undefined && !/^[\w-]{1,64}$/.test(cluster))
    refuse("has a cluster name with more than letters, digits, _ and -");
  if (!cluster && (flag("replicated") || url.searchParams.has("nodes")))
    refuse("has replicated or nodes, but no cluster");
  return {
    origin: `${scheme}://${host}`,
    username: decoded(url.username) || "default",
    password: decoded(url.password) || env.PI_RETRACE_DB_PASSWORD || "",
    database,
    cluster,
    nodes: url.searchParams
      .get("nodes")
      ?.split(",")
      .map((node) => `${scheme}://${node}`),
    replicated: flag("replicated"),
    name: `${secure ? "clickhouses" : "clickhouse"}://${host}/${database}`,
  };
}
