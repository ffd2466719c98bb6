// Types for the checker alone: no page loads this file.

/**
 * An element that a template drew. The checker cannot read templates, so this may be any control.
 * A member that none of them has is still an error, and so is a value of the wrong type.
 */
interface PageElement
  extends HTMLElement,
    Pick<HTMLInputElement, "checked" | "disabled" | "files" | "formAction" | "name">,
    Pick<HTMLInputElement, "placeholder" | "valueAsNumber">,
    Pick<HTMLSelectElement, "options" | "selectedIndex">,
    Pick<HTMLAnchorElement, "href" | "pathname" | "search">,
    Pick<HTMLCanvasElement, "getContext" | "height" | "width">,
    Pick<HTMLImageElement, "src">,
    Pick<HTMLDialogElement, "close" | "open" | "showModal"> {
  get value(): string;
  set value(value: string | number);
  max: string | number;
  form: PageForm;
  control: PageElement;
  readonly children: HTMLCollectionOf<PageElement>;
  addEventListener: Listen & HTMLElement["addEventListener"];

  // Plotly adds these to a chart's element.
  on(type: `plotly_${string}`, listener: (event: { points: PlotlyPoint[] }) => unknown): void;
  _fullLayout?: Record<"xaxis" | "yaxis", PlotlyAxis>;
}

type PageForm = PageElement &
  HTMLFormElement & { elements: HTMLFormControlsCollection & Record<string, PageElement> };

type PageEvents = HTMLElementEventMap & {
  submit: { target: PageForm; submitter: PageElement };
  [type: `htmx:${string}`]: CustomEvent;
};

type Listen = <Type extends keyof PageEvents>(
  type: Type,
  listener: (event: { target: PageElement } & PageEvents[Type]) => unknown,
  options?: boolean | AddEventListenerOptions,
) => void;

interface Document {
  addEventListener<Type extends keyof PageEvents>(
    type: Type,
    listener: (event: { target: PageElement } & PageEvents[Type]) => unknown,
    options?: boolean | AddEventListenerOptions,
  ): void;
}

interface ParentNode {
  querySelector(selectors: string): PageElement;
  querySelectorAll(selectors: string): NodeListOf<PageElement>;
}

interface Element {
  closest(selectors: string): PageElement;
  // A browser writes a number or a Boolean as text.
  setAttribute(name: string, value: string | number | boolean): void;
}

interface PlotlyPoint {
  x: number;
  y: number;
  // A row and a column on a heatmap.
  pointIndex: number & [number, number];
}

interface PlotlyAxis {
  _offset: number;
  _length: number;
  l2p(value: number): number;
}

declare const Plotly: {
  react(element: HTMLElement, traces: object[], layout: object, config: object): Promise<unknown>;
  Plots: { resize(element: HTMLElement): void };
};
