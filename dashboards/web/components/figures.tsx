import type { VNode } from "preact";
import { count, money } from "../text/format.ts";
import { SIGNS } from "../text/words.ts";
import type { Children } from "./layout.tsx";

interface TallyProps {
  value: number | null;
  /** The list of exactly the rows that were counted. */
  href?: string | false | null;
  format?(value: number | null): string;
}

/** A number that opens the rows behind it. Zero has none, so it is no link. */
export function Tally({ value, href, format = count }: TallyProps): VNode {
  if (!value) return <span class="zero">{format(value)}</span>;
  return href ? (
    <a class="tally" href={href}>
      {format(value)}
    </a>
  ) : (
    <span>{format(value)}</span>
  );
}

/** What nobody reported is not known to have been free. */
export function Money({ usd }: { usd: number | null }): VNode {
  return usd === null ? <span class="zero">Not reported</span> : <span>{money(usd)}</span>;
}

export function Figure({ name, value, children }: Partial<Children> & { name: string; value: VNode | string }): VNode {
  return (
    <div class="figure">
      <dt>{name}</dt>
      <dd class="value">{value}</dd>
      {children && <dd class="detail">{children}</dd>}
    </div>
  );
}

interface ChangeProps {
  now: number | null;
  before: number | null;
  /** A difference that could be chance is shown without colour. */
  couldBeChance?: boolean;
}

/** Of a figure that is better when it is lower. */
export function Change({ now, before, couldBeChance }: ChangeProps): VNode | null {
  if (now === null || before === null) return null;
  const ratio = now / before;
  if (now === before || Math.abs(ratio - 1) < 0.005)
    return (
      <span class="change" data-tone="neutral">
        no change
      </span>
    );
  const up = now > before;
  const size = ratio >= 3 ? `${count(Math.round(ratio))}×` : `${Math.round(Math.abs(ratio - 1) * 100)}%`;
  return (
    <span class="change" data-tone={couldBeChance ? "neutral" : up ? "failed" : "ok"}>
      <span aria-hidden="true">{up ? "↑" : "↓"}</span>
      <span class="unseen">{up ? "up" : "down"}</span>
      {before > 0 && size}
    </span>
  );
}

type BadgeProps = Partial<Children> & { of: string; sign?: string };

/** An outcome or another short label. A value that a later release adds shows plain. */
export function Badge({ of, sign = SIGNS.get(of), children = of.replaceAll("_", " ") }: BadgeProps): VNode {
  return (
    <span class="badge" data-tone={of}>
      {sign && <span aria-hidden="true">{sign}</span>}
      {children}
    </span>
  );
}
