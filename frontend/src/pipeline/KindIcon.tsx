import { Eye, Layers, Waves } from "lucide-react";
import type { Kind } from "../api/contract";
import { sentence } from "../ui/format";
import "./pipeline.css";

const icons = { "STREAMING TABLE": Waves, "MATERIALIZED VIEW": Layers, "TEMPORARY VIEW": Eye, VIEW: Eye };

export const isStored = (kind: Kind) => kind === "STREAMING TABLE" || kind === "MATERIALIZED VIEW";

export function KindIcon({ kind }: { kind: Kind }) {
  const Icon = icons[kind];
  return (
    <Icon size={14} className="kind-icon" data-kind={kind} role="img" aria-label={sentence(kind)}>
      <title>{sentence(kind)}</title>
    </Icon>
  );
}
