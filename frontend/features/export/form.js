// Excel is not offered for a table that is known to have more rows than a sheet.
const EXCEL_ROWS = 1_048_576;
const { table, format } = document.getElementById("export-form").elements;
const excel = format.querySelector("[value=xlsx]");

function offerExcel() {
  excel.disabled = Number(table.selectedOptions[0].dataset.rows) >= EXCEL_ROWS;
  excel.textContent = excel.disabled ? "Excel (too many rows)" : "Excel";
  if (excel.disabled && excel.selected) format.value = "csv";
}

table.addEventListener("change", offerExcel);
offerExcel();
