import { digest } from "../recording/identity.ts";

const OTLP_PROTOCOLS = ["http/protobuf", "http/json", "grpc"] as const;
export type Protocol = (typeof OTLP_PROTOCOLS)[number] | "zipkin";

export interface Target {
  protocol: Protocol;
  /** Without credentials, query or fragment: this is stored and shown. */
  url: string;
}

export interface Destination {
  /** Part of each segment's name. The same endpoint keeps its id when the protocol or the credentials change. */
  id: string;
  name: string;
  targets: Target[];
}

function publicUrl(endpoint: string, variable: string): string {
  const url = URL.parse(endpoint);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new Error(`${variable} is not an http:// or https:// URL; write it like http://localhost:4318`);
  }
  return url.origin + url.pathname;
}

function otlpTarget(env: NodeJS.ProcessEnv): Target {
  const chosen =
    env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL?.trim() || env.OTEL_EXPORTER_OTLP_PROTOCOL?.trim() || "http/protobuf";
  const protocol = OTLP_PROTOCOLS.find((known) => known === chosen.toLowerCase());
  if (!protocol)
    throw new Error(`OTEL_EXPORTER_OTLP_PROTOCOL is "${chosen}"; expected one of ${OTLP_PROTOCOLS.join(", ")}`);
  const forTraces = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT?.trim();
  const variable = forTraces ? "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT" : "OTEL_EXPORTER_OTLP_ENDPOINT";
  const endpoint = env[variable]?.trim() || `http://localhost:${protocol === "grpc" ? 4317 : 4318}`;
  if (protocol === "grpc")
    return { protocol, url: publicUrl(endpoint.includes("://") ? endpoint : `https://${endpoint}`, variable) };
  const url = publicUrl(endpoint, variable);
  return { protocol, url: forTraces ? url : `${url.replace(/\/$/, "")}/v1/traces` };
}

function targetFor(exporter: string, env: NodeJS.ProcessEnv): Target {
  if (exporter === "otlp") return otlpTarget(env);
  if (exporter !== "zipkin") throw new Error(`OTEL_TRACES_EXPORTER has "${exporter}"; expected otlp, zipkin or none`);
  const endpoint = env.OTEL_EXPORTER_ZIPKIN_ENDPOINT?.trim() || "http://localhost:9411/api/v2/spans";
  return { protocol: "zipkin", url: publicUrl(endpoint, "OTEL_EXPORTER_ZIPKIN_ENDPOINT") };
}

/** Where the standard variables say that spans go; undefined if export is off. Throws if they make no sense. */
export function destinationFrom(env: NodeJS.ProcessEnv): Destination | undefined {
  const listed = new Set(env.OTEL_TRACES_EXPORTER?.toLowerCase().match(/[^,\s]+/g));
  if (env.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true" || listed.has("none")) return undefined;
  if (listed.size === 0) {
    if (!env.OTEL_EXPORTER_OTLP_ENDPOINT?.trim() && !env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT?.trim()) return undefined;
    listed.add("otlp");
  }
  // `console` would write into pi's own output. It is common beside a real exporter, so there it is passed over.
  if (listed.size > 1) listed.delete("console");
  const targets = [...listed].sort().map((exporter) => targetFor(exporter, env));
  const name = targets.map(({ url }) => url).join(" and ");
  return { id: digest(name, 12), name, targets };
}
