import type { VNode } from "preact";
import { Card, Facts } from "../components/parts.tsx";

export function FirstSteps(): VNode {
  return (
    <Card title="No tasks are recorded yet">
      <p>This page fills by itself once there are some.</p>
      <Facts
        facts={[
          ["Check that the extension is in pi, then work as usual", <code key="doctor">pi-retrace doctor</code>],
          [
            "Send spans to this collector",
            <code key="send">OTEL_EXPORTER_OTLP_ENDPOINT={new URL(".", location.href).href} pi</code>,
          ],
          ["See it on scripted runs", <code key="demo">pi-retrace demo --serve --port 0</code>],
        ]}
      />
    </Card>
  );
}
