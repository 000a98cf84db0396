// The credentials that pi can have used, found without running any `!command`.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { isObject } from "../../common/errors.ts";

/** The name of a header or of a URL's parameter that carries a credential. */
export const CREDENTIAL_NAME = /auth|key|token|secret|pass|cookie|credential|signature|^sig$|jwt/i;
const SECRET_VARIABLE = /(?:KEY|TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)|_PASS|_PAT|_TOKEN_BEDROCK)$/i;
/** Where auth.json and models.json keep a key or an OAuth token. */
const SECRET_FIELD = /^(?:(?:api)?key|access|refresh)$|(?:token|secret)$/i;
/** Any other header in models.json may be what a gateway knows its user by. */
const PUBLIC_HEADER = /^(?:accept|content-type|user-agent|(?:http-)?referer|origin)$|-(?:beta|version|title)$/i;
/** pi wants a key even for a server that checks none. Masking these would only garble that server's errors. */
const PLACEHOLDER = /^(?:ollama|lm-?studio|llama[.-]?cpp|localhost|(?:no|not)[ _-]?(?:key|needed|required)|unused)$/i;

export function secretsInEnvironment(env: NodeJS.ProcessEnv): string[] {
  return Object.entries(env).flatMap(([name, value]) => (value && SECRET_VARIABLE.test(name) ? [value.trim()] : []));
}

/** What an error may repeat of a credential: what follows `Bearer`, or the password inside `Basic`. */
export function secretsInCredential(value: string): string[] {
  const [, scheme, secret = value] = /^(Bearer|Basic|Token|(?:Api-?)?Key) +(.+)/i.exec(value) ?? [];
  if (PLACEHOLDER.test(secret)) return [];
  const login = scheme?.toLowerCase() === "basic" ? Buffer.from(secret, "base64").toString() : "";
  return [secret.trim(), login.slice(login.indexOf(":") + 1)].filter(Boolean);
}

/** pi fills in `$NAME` and `${NAME}`, and reads `$$` and `$!` as the characters themselves. */
function secretsInSetting(setting: string, env: NodeJS.ProcessEnv): string[] {
  if (setting.startsWith("!")) return [];
  const variables: string[] = [];
  const value = setting.replace(/\$(?:([$!])|\{(\w+)\}|([a-z_]\w*))/gi, (_, literal, braced, bare) => {
    if (literal) return literal;
    variables.push(env[braced ?? bare] ?? "");
    return variables.at(-1);
  });
  // Older versions of pi take a variable's bare name.
  return [value, ...variables, env[setting] ?? ""].flatMap(secretsInCredential);
}

function secretsInUrl(text: string): string[] {
  const url = URL.parse(text);
  if (!url) return [];
  const inQuery = [...url.searchParams].flatMap(([name, value]) => (CREDENTIAL_NAME.test(name) ? [value] : []));
  return [url.password || url.username, ...inQuery].filter(Boolean);
}

function secretsInJson(json: unknown, inherited: NodeJS.ProcessEnv, parent = ""): string[] {
  if (!isObject(json)) return [];
  // An entry of auth.json may bring variables of its own.
  const env = isObject(json.env) ? { ...inherited, ...(json.env as NodeJS.ProcessEnv) } : inherited;
  return Object.entries(json).flatMap(([name, value]) => {
    if (typeof value !== "string") return secretsInJson(value, env, name);
    if (name === "baseUrl") return secretsInUrl(value);
    const isSecret = parent === "headers" ? !PUBLIC_HEADER.test(name) : SECRET_FIELD.test(name);
    return isSecret || SECRET_VARIABLE.test(name) ? secretsInSetting(value, env) : [];
  });
}

/** The parser takes what it can from a file with a fault in it, which pi may have read before the fault was made. */
function readLeniently(file: string): unknown {
  try {
    return parse(new TextDecoder().decode(readFileSync(file)));
  } catch {
    // What we cannot read, pi has taken no key from.
    return undefined;
  }
}

/** The secrets in the environment, and in the agent folder's auth.json and models.json. */
export function savedSecrets(agentFolder: string, env = process.env): string[] {
  const files = ["auth.json", "models.json"].map((name) => readLeniently(join(agentFolder, name)));
  return [...new Set([...secretsInEnvironment(env), ...secretsInJson(files, env)])];
}
