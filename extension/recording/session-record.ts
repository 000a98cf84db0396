export { SessionObserver as SessionRecord } from "./session-observer.ts";
