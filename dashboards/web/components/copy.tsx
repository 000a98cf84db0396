import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";

const CONFIRMATION_MS = 2000;

/** Browsers give a page on plain HTTP no `navigator.clipboard`, except on loopback. The older way still works there. */
async function putOnClipboard(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    const supply = (event: ClipboardEvent): void => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    addEventListener("copy", supply);
    const hasCopied = document.execCommand("copy");
    removeEventListener("copy", supply);
    return hasCopied;
  }
}

/** `text` is called at the click, since a link's dates depend on the time. */
export function CopyButton({ name, text }: { name: string; text(): string }): VNode {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    const timer = setTimeout(() => setCopied(false), CONFIRMATION_MS);
    return () => clearTimeout(timer);
  }, [copied]);

  async function copy(): Promise<void> {
    const wanted = text();
    if (await putOnClipboard(wanted)) setCopied(true);
    else prompt("Copy this:", wanted);
  }

  return (
    <button type="button" class="copy" onClick={copy} aria-live="polite">
      {copied ? "Copied" : name}
    </button>
  );
}

/** A command, or a piece of a settings file. */
export function Snippet({ text, name = "Copy" }: { text: string; name?: string }): VNode {
  return (
    <div class="snippet">
      <pre>{text}</pre>
      <CopyButton name={name} text={() => text} />
    </div>
  );
}

/** `replaces` says that the user already has a rule with this id. */
export function RuleToCopy({ rule, replaces }: { rule: object; replaces?: boolean }): VNode {
  return (
    <div class="stack">
      <Snippet name="Copy rule" text={JSON.stringify(rule, null, 2)} />
      <p class="muted">
        Save it as rule.json. <code>pi-retrace rules backtest rule.json</code> shows what it would have changed, and{" "}
        <code>pi-retrace rules add{replaces && " --replace"} rule.json</code> puts it in force
        {replaces && ", in place of your rule with that id"}.
      </p>
    </div>
  );
}
