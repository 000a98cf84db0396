import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";

export function RuleToCopy({ rule }: { rule: object }): VNode {
  const block = useRef<HTMLPreElement>(null);
  const [outcome, setOutcome] = useState("");
  const json = JSON.stringify(rule, null, 2);

  async function copy(): Promise<void> {
    try {
      await navigator.clipboard.writeText(json);
      setOutcome("Copied.");
    } catch {
      // Browsers give a page on plain HTTP no clipboard, except on loopback.
      if (block.current) getSelection()?.selectAllChildren(block.current);
      setOutcome("Selected; copy it with the keyboard.");
    }
  }

  return (
    <div class="rule">
      <pre ref={block}>{json}</pre>
      <p>
        <button type="button" onClick={copy}>
          Copy rule
        </button>{" "}
        <span role="status">{outcome}</span>
      </p>
      <p class="muted">
        Save it as rule.json. <code>pi-retrace rules backtest rule.json</code> shows what it would have changed, and{" "}
        <code>pi-retrace rules add rule.json</code> puts it in force.
      </p>
    </div>
  );
}
