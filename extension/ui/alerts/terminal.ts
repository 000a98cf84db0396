// The bell, the desktop notification and the title, as a terminal offers them.
import { basename } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { oneLine } from "../../../core/common/text.ts";

const [ESC, BEL] = ["\x1b", "\x07"];
const LONGEST_TEXT = 200;
/** These show OSC 9. Most of them show OSC 777 as well, and would notify twice. */
const KNOWS_OSC_9 = /iterm|kitty|ghostty|wezterm|foot/i;

/** tmux hands a sequence on to the terminal around it only in this wrapping, and only with `allow-passthrough`. */
const throughTmux = (sequence: string): string => `${ESC}Ptmux;${sequence.replaceAll(ESC, ESC + ESC)}${ESC}\\`;

/** What rings the bell and shows a notification. A terminal ignores the sequences that it does not know. */
export function notification(project: string, text: string, env: NodeJS.ProcessEnv): string {
  // A control character would end the sequence, and a semicolon would end its field.
  const [title, body] = [`pi in ${project}`, text].map((part) => oneLine(part, LONGEST_TEXT).replaceAll(";", ","));
  const { TERM, TERM_PROGRAM, LC_TERMINAL, TMUX } = env;
  const sequences = [`${ESC}]9;${title}: ${body}${BEL}`];
  if (!KNOWS_OSC_9.test(`${TERM} ${TERM_PROGRAM} ${LC_TERMINAL}`))
    sequences.push(`${ESC}]777;notify;${title};${body}${BEL}`);
  return BEL + (TMUX ? sequences.map(throughTmux) : sequences).join("");
}

/** Puts a few words before the title that pi gives its terminal. */
export class Title {
  #shown?: string;

  /** With no words, it is pi's again. pi does not say what its title is, so that is built here as pi builds it. */
  show(ctx: ExtensionContext, words?: string): void {
    if (words === this.#shown) return;
    this.#shown = words;
    const parts = [words, "π", ctx.sessionManager.getSessionName(), basename(ctx.cwd)];
    ctx.ui.setTitle(oneLine(parts.filter(Boolean).join(" - "), LONGEST_TEXT));
  }
}
