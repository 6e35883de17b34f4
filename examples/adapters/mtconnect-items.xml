<!-- For the device's DataItems in an agent's Devices.xml. Any other output can be added likewise.
     The root element must declare xmlns:x, such as xmlns:x="urn:cutwatch". -->
<DataItems>
  <DataItem id="cutwatch_condition" category="CONDITION" type="SYSTEM"/>
  <DataItem id="cutwatch_status" category="EVENT" type="x:MONITOR_STATUS"/>
  <DataItem id="cutwatch_reason" category="EVENT" type="x:MONITOR_REASON"/>
  <DataItem id="cutwatch_wear" category="EVENT" type="x:TOOL_WEAR_CLASS"/>
  <DataItem id="cutwatch_vb_um" category="EVENT" type="x:FLANK_WEAR"/>
  <DataItem id="cutwatch_report_number" category="EVENT" type="x:CUT_NUMBER"/>
  <DataItem id="cutwatch_report_status" category="EVENT" type="x:CUT_STATUS"/>
  <DataItem id="cutwatch_report_part" category="EVENT" type="x:CUT_PART"/>
</DataItems>
