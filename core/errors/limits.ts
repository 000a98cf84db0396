/** How much of an error text is read by the rules, and stored. */
export const MAX_TEXT_LENGTH = 8192;
/**
 * How much of it is masked. Of a longer text only the start is kept, since its end may belong to a
 * quotation that began in the unread part.
 */
export const MAX_SCANNED_LENGTH = 250_000;
