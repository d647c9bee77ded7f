import { lazy } from "react";
import { Boundary } from "../ui/Boundary";
import { Dialog, openDialog } from "../ui/Dialog";

const Backtest = lazy(() => import("./Backtest"));

export function showBacktest(table: string, condition = ""): void {
  openDialog((close) => (
    <Dialog title={`Backtest a rule on ${table}`} close={close} size="medium">
      <Boundary>
        <Backtest table={table} initial={condition} />
      </Boundary>
    </Dialog>
  ));
}
