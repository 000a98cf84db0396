// The shipped JSON Schemas are made from the validators. `npm run generate` writes them anew.
import { toJsonSchema } from "@valibot/to-json-schema";
import { expect, test } from "vitest";
import { packagePath } from "../../collector/package.ts";
import { SETTING_DESCRIPTIONS } from "../../core/config/setting-descriptions.ts";
import { settingsFileSchema } from "../../core/config/settings.ts";
import { ruleFileSchema, ruleSchema } from "../../core/rules/schema.ts";

test.each([
  ["retry-rules-ext-config", "pi-retrace's rule file", ruleFileSchema],
  ["retrace", "pi-retrace's settings", settingsFileSchema],
])("schemas/%s.schema.json says what the validator does", async (name, title, schema) => {
  const description =
    'Some checks, such as those on patterns, are beyond a schema; "pi-retrace rules check" makes them all.';
  const { $schema, ...rest } = toJsonSchema(schema, {
    errorMode: "ignore",
    typeMode: "input",
    definitions: { rule: ruleSchema },
  });
  for (const [setting, about] of Object.entries(name === "retrace" ? SETTING_DESCRIPTIONS : {}))
    rest.properties[setting].description = about;
  const text = `${JSON.stringify({ $schema, title, description, ...rest }, null, 2)}\n`;
  await expect(text).toMatchFileSnapshot(packagePath(`schemas/${name}.schema.json`));
});
