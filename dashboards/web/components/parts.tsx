import type { ComponentChildren, VNode } from "preact";
import { ALL_TIME, LABELS, linkHere } from "../route.ts";
import { SIGNS } from "../words.ts";

interface Children {
  children: ComponentChildren;
}

export function Card({ title, note, children }: Children & { title: string; note?: string }): VNode {
  return (
    <section class="card" aria-label={title}>
      <h2>
        {title} {note && <small>{note}</small>}
      </h2>
      {children}
    </section>
  );
}

/** One number, which leads to the rows behind it. */
export function Figure({ name, value, href, children }: Children & Record<"name" | "value" | "href", string>): VNode {
  return (
    <a class="card figure" href={href}>
      <span>{name}</span>
      <strong>{value}</strong>
      <small>{children}</small>
    </a>
  );
}

/** An outcome or a trigger. A value that a later release adds shows plain. */
export function Badge({ of, children = of }: Partial<Children> & { of: string }): VNode {
  return (
    <span class="badge" data-tone={of}>
      <span aria-hidden="true">{SIGNS.get(of)}</span> {children}
    </span>
  );
}

export function Facts({ facts }: { facts: [name: string, value: ComponentChildren][] }): VNode {
  return (
    <dl class="facts">
      {facts.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Nothing({ children }: Children): VNode {
  const everything = { since: ALL_TIME, until: null, ...Object.fromEntries(LABELS.map((label) => [label, null])) };
  const wider = linkHere(everything);
  return (
    <p class="nothing">
      {children} {wider !== location.hash && <a href={wider}>Look at all time, without filters</a>}
    </p>
  );
}

interface ChoiceProps {
  name: string;
  value: string;
  options: [value: string, text: string][];
  onChange(value: string): void;
}

/** A value from the URL shows even when it is not on offer. */
export function Choice({ name, value, options, onChange }: ChoiceProps): VNode {
  const all = options.some(([option]) => option === value) ? options : [...options, [value, value]];
  return (
    <label class="choice">
      <span>{name}</span>
      <select aria-label={name} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
        {all.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}
