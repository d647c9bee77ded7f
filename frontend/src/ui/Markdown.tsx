import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";

// The page has its own h1, so a notebook's headings stand one level down.
const components: Components = {
  h1: "h2",
  h2: "h3",
  h3: "h4",
  h4: "h5",
  a: ({ href, children }) =>
    href ? (
      <a href={href} target="_blank" rel="noreferrer">
        {children}
      </a>
    ) : (
      <span>{children}</span>
    ),
  // A picture from elsewhere would tell its host who is reading, so it becomes a link.
  img: ({ src, alt }) => (
    <a href={src || undefined} target="_blank" rel="noreferrer">
      Image: {alt || src}
    </a>
  ),
  input: ({ checked }) => (
    <input type="checkbox" checked={checked} disabled aria-label={checked ? "Done" : "Not done"} />
  ),
};

/** Draws Markdown as elements. HTML in it stays text, and links with a scheme such as javascript: lose their address. */
export function Markdown({ text }: { text: string }) {
  return (
    <div className="markdown">
      <ReactMarkdown remarkPlugins={[remarkGfm]} components={components}>
        {text}
      </ReactMarkdown>
    </div>
  );
}
