// pi may load two copies of this package, say an installed one and one given with `-e`. Both would record every
// attempt, so the first to see a session owns it. The copies share no module, only the global symbol registry.
const registry = globalThis as { [key: symbol]: WeakMap<object, object> | undefined };
const KEY = Symbol.for("pi-retrace.owners");

export function claim(session: object, copy: object): boolean {
  registry[KEY] ??= new WeakMap();
  if (!registry[KEY].has(session)) registry[KEY].set(session, copy);
  return registry[KEY].get(session) === copy;
}

export function release(session: object): void {
  registry[KEY]?.delete(session);
}
