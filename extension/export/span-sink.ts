export { JournalWriter as SpanSink } from "./journal-writer.ts";
