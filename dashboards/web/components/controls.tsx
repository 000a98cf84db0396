import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { currentRoute, go, linkHere } from "../routing/route.ts";

export type Options = [value: string, text: string][];

/** Sets one parameter of the URL. A value from the URL shows even when it is not on offer. */
export function Choice({ name, param, options }: { name: string; param: string; options: Options }): VNode {
  const value = currentRoute().params[param] ?? "";
  const all = options.some(([option]) => option === value) ? options : [...options, [value, value]];
  return (
    <label class="choice">
      <span>{name}</span>
      <select
        aria-label={name}
        value={value}
        onChange={(event) => go(linkHere({ [param]: event.currentTarget.value }))}
      >
        {all.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

interface ChipProps {
  param: string;
  /** The filter has no effect on this page. */
  isIdle?: boolean;
  children: ComponentChildren;
}

/** A filter from the URL. Following it takes the filter off. */
export function Chip({ param, isIdle, children }: ChipProps): VNode {
  return (
    <a class={isIdle ? "chip idle" : "chip"} href={linkHere({ [param]: null })}>
      <span class="unseen">Remove the filter: </span>
      <span>
        {children}
        {isIdle && " (does not narrow this list)"}
      </span>
      <span aria-hidden="true">×</span>
    </a>
  );
}

interface DropdownProps {
  label: ComponentChildren;
  /** Only called while it is open. */
  children(close: () => void): ComponentChildren;
}

/** A button with a panel, which Escape closes, as does a click or the focus moving anywhere else. */
export function Dropdown({ label, children }: DropdownProps): VNode {
  const [open, setOpen] = useState(false);
  const host = useRef<HTMLDivElement>(null);
  const close = (): void => {
    setOpen(false);
    host.current?.querySelector("button")?.focus();
  };

  useEffect(() => {
    if (!open) return;
    const listening = new AbortController();
    for (const type of ["pointerdown", "focusin"])
      addEventListener(type, ({ target }) => host.current?.contains(target as Node) || setOpen(false), listening);
    addEventListener("keydown", ({ key }) => key === "Escape" && close(), listening);
    return () => listening.abort();
  }, [open]);

  return (
    <div class="dropdown" ref={host}>
      <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
        {label}
      </button>
      {open && <div class="panel">{children(close)}</div>}
    </div>
  );
}
