import "uplot/dist/uPlot.min.css";
import "./styles/theme.css";
import "./styles/page.css";
import "./styles/data.css";
import "./styles/waterfall.css";
import { render } from "preact";
import { App } from "./app.tsx";

render(<App />, document.body);
