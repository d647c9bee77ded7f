import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

interface ButtonProps extends ComponentProps<"button"> {
  icon?: LucideIcon;
  tone?: "primary" | "danger" | "quiet";
  small?: boolean;
}

export function Button({ icon: Icon, tone, small, className = "", children, ...rest }: ButtonProps) {
  return (
    <button type="button" className={`button ${tone ?? ""} ${small ? "small" : ""} ${className}`} {...rest}>
      {Icon && <Icon size={small ? 13 : 15} aria-hidden />}
      {children}
    </button>
  );
}

interface IconButtonProps extends ComponentProps<"button"> {
  icon: LucideIcon;
  label: string;
  /** The keys that do the same, for the tooltip. */
  keys?: string;
}

export function IconButton({ icon: Icon, label, keys, className = "", children, ...rest }: IconButtonProps) {
  const title = keys ? `${label} (${keys})` : label;
  return (
    <button type="button" className={`icon-button ${className}`} aria-label={label} title={title} {...rest}>
      <Icon size={15} aria-hidden />
      {children}
    </button>
  );
}
