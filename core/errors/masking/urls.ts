import { CREDENTIAL_NAME } from "./credentials.ts";

const LOGIN = /^((?:[a-z][\w+.-]*:\/\/)?)[^/?#]*@/i;
/** A password with a bare `/`, `?` or `#` makes the URL invalid, and then only the last `@` shows where it ends. */
const LOGIN_OF_INVALID_URL = /^((?:[a-z][\w+.-]*:\/\/)?).*@/is;

/** A URL that may be kept or shown: without its user, its password, or a credential in its query. The rest is as written. */
export function withoutLogin(url: string): string {
  const bare = url.trim().replace(URL.canParse(url) ? LOGIN : LOGIN_OF_INVALID_URL, "$1");
  return bare.replace(/\?([^#]*)/, (_, query: string) => {
    const kept = query.split("&").filter((pair) => !CREDENTIAL_NAME.test(pair.split("=", 1)[0] ?? ""));
    return kept.length > 0 ? `?${kept.join("&")}` : "";
  });
}
