(* The PLC's side of Cutwatch, in IEC 61131-3 Structured Text. docs/plc.md explains the signals.
   Call it in every cycle. It is no safety function. *)
FUNCTION_BLOCK CutwatchMonitor
VAR_INPUT
    (* Written by the adapter *)
    Heartbeat : INT;
    AbleToMonitor : BOOL;
    Alarm : BOOL;
    ToolReplacedDone : BOOL;
    ReportReady : BOOL;
    ReportStatus : INT;
    ReportPartNumber : DINT;
    (* From the machine *)
    AcknowledgeButton : BOOL;
    NewEdgeButton : BOOL;
    PartNumber : DINT;
END_VAR
VAR_OUTPUT
    (* Read by the adapter *)
    Acknowledge : BOOL;
    ToolReplaced : BOOL;
    ReportTaken : BOOL;
    (* For the machine *)
    Monitored : BOOL;      (* FALSE: a fault could go unseen *)
    HoldFeed : BOOL;
    GoodCuts : INT;        (* Of this part. Release it only if this is all of its cuts *)
    PartSuspect : BOOL;
END_VAR
VAR
    LastHeartbeat : INT;
    HasBeaten : BOOL;
    IsPrimed : BOOL;
    Alive : BOOL;
    Silence : TON;
    AcknowledgePressed : R_TRIG;
    AcknowledgePulse : TP;
    NewEdgePressed : R_TRIG;
    NewEdgeWaits : BOOL;
    Asking : TON;
    Resting : TON;
    LastPartNumber : DINT;
END_VAR

(* Until the heartbeat has changed once, the values may be left from before a restart. *)
HasBeaten := HasBeaten OR (IsPrimed AND Heartbeat <> LastHeartbeat);
Silence(IN := Heartbeat = LastHeartbeat, PT := T#2s);
LastHeartbeat := Heartbeat;
IsPrimed := TRUE;
Alive := HasBeaten AND NOT Silence.Q;
Monitored := Alive AND AbleToMonitor;

(* A pulse, so that the adapter sees a new rise for each press. *)
AcknowledgePressed(CLK := AcknowledgeButton);
AcknowledgePulse(IN := AcknowledgePressed.Q, PT := T#1s);
Acknowledge := AcknowledgePulse.Q;

(* An adapter that dies or restarts does not release the hold. The button then does. *)
IF Alive AND Alarm THEN
    HoldFeed := TRUE;
ELSIF Monitored OR Acknowledge THEN
    HoldFeed := FALSE;
END_IF;

(* Asks again until the gateway has stored it. *)
NewEdgePressed(CLK := NewEdgeButton);
IF NewEdgePressed.Q THEN
    NewEdgeWaits := TRUE;
ELSIF ToolReplaced AND ToolReplacedDone AND Alive THEN
    NewEdgeWaits := FALSE;
END_IF;
Asking(IN := ToolReplaced, PT := T#5s);
Resting(IN := NOT ToolReplaced, PT := T#1s);
ToolReplaced := NewEdgeWaits AND NOT Asking.Q
    AND (ToolReplaced OR (Resting.Q AND NOT ToolReplacedDone));

IF PartNumber <> LastPartNumber THEN
    LastPartNumber := PartNumber;
    GoodCuts := 0;
    PartSuspect := FALSE;
END_IF;

(* Only status 1 is good. A report may come late, so it counts only for its own part. *)
IF Alive AND ReportReady AND NOT ReportTaken AND ReportPartNumber = PartNumber THEN
    IF ReportStatus = 1 THEN
        GoodCuts := GoodCuts + 1;
    ELSE
        PartSuspect := TRUE;
    END_IF;
END_IF;
ReportTaken := ReportReady AND (Alive OR ReportTaken);
END_FUNCTION_BLOCK
