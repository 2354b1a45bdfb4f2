// Opens each file with ImageJ's own reader. It saves the measured values of each plane as a line of
// FILE.txt, and prints the file's dimensions, display range, lookup table and last label.
import ij.ImagePlus;
import ij.ImageStack;
import ij.io.Opener;
import ij.process.ImageProcessor;
import java.io.File;
import java.io.PrintWriter;
import java.util.Arrays;

public class OpenInImageJ {
    public static void main(String[] paths) throws Exception {
        for (String path : paths) {
            try {
                report(path, new Opener().openImage(new File(path).getAbsolutePath()));
            } catch (RuntimeException failure) {
                System.err.println(path + ": " + failure);
            }
        }
    }

    static void report(String path, ImagePlus image) throws Exception {
        ImageStack stack = image.getStack();
        try (PrintWriter out = new PrintWriter(path + ".txt")) {
            for (int number = 1; number <= stack.size(); number++) {
                ImageProcessor plane = stack.getProcessor(number);
                plane.setCalibrationTable(image.getCalibration().getCTable());
                for (int y = 0; y < plane.getHeight(); y++)
                    for (int x = 0; x < plane.getWidth(); x++)
                        out.print(measure(plane, x, y) + " ");
                out.println();
            }
        }
        int colours = image.getLuts().length > 0 ? Arrays.hashCode(image.getLuts()[0].getBytes()) : 0;
        System.out.println(path + " " + image.getNChannels() + " " + image.getNSlices() + " "
            + image.getNFrames() + " " + image.getDisplayRangeMin() + " "
            + image.getDisplayRangeMax() + " " + colours + " " + stack.getSliceLabel(stack.size()));
    }

    static double measure(ImageProcessor plane, int x, int y) {
        return plane.getBitDepth() == 24 ? plane.get(x, y) & 0xffffff : plane.getPixelValue(x, y);
    }
}
