import * as Dropdown from "@radix-ui/react-dropdown-menu";
import { Check, type LucideIcon } from "lucide-react";
import { useRef, type ReactNode } from "react";

export interface MenuItem {
  label: string;
  icon?: LucideIcon;
  keys?: string;
  danger?: boolean;
  disabled?: boolean;
  checked?: boolean;
  /** The action puts the focus somewhere, so the trigger must not take it back. */
  movesFocus?: boolean;
  action: () => void;
}

/** A false entry is left out, and "-" draws a line. */
export type MenuEntry = MenuItem | "-" | false;

export function Menu({ trigger, items, heading }: { trigger: ReactNode; items: MenuEntry[]; heading?: ReactNode }) {
  const chosen = useRef<MenuItem>(undefined);
  // The action waits for the menu to close, so that a dialog which it opens returns the focus to the trigger.
  const closed = (event: Event) => {
    const item = chosen.current;
    chosen.current = undefined;
    if (item?.movesFocus) event.preventDefault();
    if (item) queueMicrotask(item.action);
  };
  return (
    // A modal menu would inject a style element, which the content security policy refuses.
    <Dropdown.Root modal={false}>
      <Dropdown.Trigger asChild>{trigger}</Dropdown.Trigger>
      <Dropdown.Portal>
        <Dropdown.Content className="menu" align="end" sideOffset={4} collisionPadding={8} onCloseAutoFocus={closed}>
          {heading && <Dropdown.Label className="menu-heading">{heading}</Dropdown.Label>}
          {items.map((item, index) => {
            if (!item) return null;
            if (item === "-") return <Dropdown.Separator key={index} className="menu-line" />;
            return (
              <Dropdown.Item
                key={index}
                className={`menu-item ${item.danger ? "danger" : ""}`}
                disabled={item.disabled}
                role={item.checked === undefined ? "menuitem" : "menuitemradio"}
                aria-checked={item.checked}
                onSelect={() => (chosen.current = item)}
              >
                {item.icon && <item.icon size={14} aria-hidden />}
                <span className="grow">{item.label}</span>
                {item.keys && <kbd aria-hidden>{item.keys}</kbd>}
                {item.checked && <Check size={14} aria-hidden />}
              </Dropdown.Item>
            );
          })}
        </Dropdown.Content>
      </Dropdown.Portal>
    </Dropdown.Root>
  );
}
